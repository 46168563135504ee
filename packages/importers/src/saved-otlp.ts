import type { JsonObject } from "../../core/src/json/value.ts";
import { eventItem, type Format } from "./format.ts";
import { isSavedOtlp, savedOtlpEvents } from "./otlp/saved.ts";

/** A span's meaning depends on its relatives, which may stand anywhere in the file, so all are read first. */
export const savedOtlp: Format = {
  name: "OTLP",
  recognizes: isSavedOtlp,
  open(opening, context, sink) {
    const requests: JsonObject[] = [];
    return {
      read({ line, value }) {
        if (isSavedOtlp(value)) requests.push(value);
        else sink({ kind: "damage", line, message: "is not an OTLP request" });
      },
      end() {
        for (const { sessionId, event } of savedOtlpEvents(requests)) {
          sink(eventItem({ sessionId: context.session ?? sessionId, event }, opening.line));
        }
      },
    };
  },
};
