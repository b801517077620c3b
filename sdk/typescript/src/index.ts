export { Client, MusterError, type Options } from "./client.js";
export { decode, type EnumType, encode, type Init, type MessageType } from "./codec.js";
export * from "./generated/messages.js";
export type { Passage } from "./sockets.js";
