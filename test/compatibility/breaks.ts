/** Finds what in a new OpenAPI document would break a client written against an old one. */
export function breaksBetween(released, current) {
  const breaks: string[] = [];
  const resolve = (document, schema) =>
    schema?.$ref ? document.components.schemas[schema.$ref.split("/").at(-1)] : schema;

  /** A request's schema may only come to accept more, and a response's only to promise more. */
  function compare(where: string, oldSchema, newSchema, direction: "request" | "response"): string[] {
    const [was, is] = [resolve(released, oldSchema), resolve(current, newSchema)];
    if (!was) return [];
    if (!is) return [`${where} is gone`];
    const isRequest = direction === "request";
    const [narrow, wide] = isRequest ? [was, is] : [is, was];
    if (was.anyOf || is.anyOf) {
      const fits = (one, other) =>
        compare(where, ...(isRequest ? [one, other] : [other, one]), direction).length === 0;
      return (narrow.anyOf ?? [narrow]).every((one) =>
        (wide.anyOf ?? [wide]).some((other) => fits(one, other)),
      )
        ? []
        : [`${where} has other forms`];
    }
    const found = [];
    const within = (some, all) =>
      all === undefined || (some !== undefined && [some].flat().every((item) => [all].flat().includes(item)));
    if (!within(narrow.type, wide.type)) found.push(`${where} has another type`);
    if (!within(narrow.enum, wide.enum)) found.push(`${where} has other values`);
    if (!within(wide.required ?? [], narrow.required ?? [])) found.push(`${where} requires other members`);
    if (isRequest) {
      const lower = ["maximum", "maxLength", "maxItems"].some(
        (bound) => is[bound] < (was[bound] ?? Number.POSITIVE_INFINITY),
      );
      const higher = ["minimum", "minLength", "minItems"].some(
        (bound) => is[bound] > (was[bound] ?? Number.NEGATIVE_INFINITY),
      );
      if (lower || higher || (is.pattern && is.pattern !== was.pattern)) found.push(`${where} is stricter`);
    }
    for (const [name, member] of Object.entries(was.properties ?? {}))
      found.push(...compare(`${where}.${name}`, member, is.properties?.[name], direction));
    return [...found, ...compare(`${where}[]`, was.items, is.items, direction)];
  }

  const asObject = (parameters = []) => ({
    required: parameters.filter(({ required }) => required).map(({ name }) => name),
    properties: Object.fromEntries(parameters.map(({ name, schema }) => [name, schema])),
  });
  function compareContent(where: string, was, is, direction) {
    for (const [type, { schema = {} }] of Object.entries(was?.content ?? {})) {
      breaks.push(
        ...compare(
          `${where} ${type}`,
          schema,
          is?.content?.[type] && (is.content[type].schema ?? {}),
          direction,
        ),
      );
    }
  }

  for (const [path, methods] of Object.entries(released.paths)) {
    for (const [method, was] of Object.entries(methods)) {
      const [where, is] = [`${method} ${path}`, current.paths[path]?.[method]];
      if (!is) breaks.push(`${where} is gone`);
      if (!is) continue;
      breaks.push(
        ...compare(`${where} parameters`, asObject(was.parameters), asObject(is.parameters), "request"),
      );
      compareContent(`${where} body`, was.requestBody, is.requestBody, "request");
      for (const [status, response] of Object.entries(was.responses))
        compareContent(`${where} ${status}`, response, is.responses[status], "response");
    }
  }
  return breaks;
}
