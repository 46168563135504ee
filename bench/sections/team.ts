import type { Errand } from "../apart.ts";
import type { Section } from "../figures.ts";

export const teamSections: Record<string, Section> = {};

export const teamErrands: Record<string, Errand> = {};
