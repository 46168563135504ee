import { commitContract } from "../contract/commit-contract.ts";
import { objectContract } from "../contract/object-contract.ts";
import { rowContract } from "../contract/row-contract.ts";
import { memoryLog, memoryObjects, memoryRows } from "./memory-stores.ts";

const [log, rows, objects] = [memoryLog({ pageSize: 30 }), memoryRows(), memoryObjects()];

commitContract(() => log);
rowContract(() => rows);
objectContract(() => objects);
