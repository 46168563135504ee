import { isKind } from "@trajectory/core";
import { eventItem, type Format, type Row } from "./format.ts";
import { isSavedOtlp, SavedOtlp, type SavedRequest } from "./otlp/saved.ts";

export const savedOtlp: Format = {
  name: "OTLP",
  recognizes: isSavedOtlp,
  open(_opening, context, sink) {
    const requests = new SavedOtlp(context.session);
    const damage = (line: number, message: string): void => sink({ kind: "damage", line, message });
    function open({ line, value }: Row): SavedRequest | undefined {
      try {
        if (isSavedOtlp(value)) return requests.open(value);
        damage(line, "holds no OTLP spans or log records");
      } catch (error) {
        if (!isKind(error, "invalid")) throw error;
        damage(line, `is not a valid OTLP request: ${error.message}`);
      }
      return undefined;
    }
    let request: SavedRequest | undefined;
    return {
      prepare(row) {
        request = open(row);
        return request && { sessionIds: request.sessionIds, takeStored: request.takeStored };
      },
      read({ line }) {
        const { items = [], rejections } = request?.events() ?? {};
        request = undefined;
        for (const item of items) sink({ stored: item.stored, ...eventItem(item, line) });
        for (const reason of new Set(rejections)) damage(line, `was recorded in part: ${reason}`);
      },
    };
  },
};
