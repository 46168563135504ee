import { isKind } from "@trajectory/core";
import { eventItem, type Format } from "./format.ts";
import { isSavedOtlp, SavedOtlp } from "./otlp/saved.ts";

export const savedOtlp: Format = {
  name: "OTLP",
  recognizes: isSavedOtlp,
  open(_opening, context, sink) {
    const requests = new SavedOtlp();
    return {
      read({ line, value }) {
        const damage = (message: string): void => sink({ kind: "damage", line, message });
        if (!isSavedOtlp(value)) return damage("holds no OTLP spans or log records");
        try {
          const { items, rejections } = requests.read(value);
          for (const { sessionId, event } of items)
            sink(eventItem({ sessionId: context.session ?? sessionId, event }, line));
          for (const reason of new Set(rejections)) damage(`was recorded in part: ${reason}`);
        } catch (error) {
          if (!isKind(error, "invalid")) throw error;
          damage(`is not a valid OTLP request: ${error.message}`);
        }
      },
    };
  },
};
