// Writes generated/messages.d.ts, the page's types, from the protos. They describe protobuf's JSON, as the gateway
// writes it: enums by name, and bytes and 64-bit numbers as strings.

import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import protobuf from "protobufjs";

const PROTOS = `${import.meta.dirname}/../../proto`;
/** A field that holds a message may be absent, but the gateway always sets these. */
const ALWAYS_SET = /^(\w+\.view|LoggedEvent\.event|WatchRunResponse\.run|GetNodeResponse\.node)$/;

const root = new protobuf.Root();
root.resolvePath = (_, path) => `${PROTOS}/${path}`;
const files = readdirSync(`${PROTOS}/subcrew/v1`).map((name) => `subcrew/v1/${name}`);
root.loadSync(files, { keepCase: true }).resolveAll();

/** @param {protobuf.ReflectionObject} type */
function name(type) {
  return type.fullName.replace(".subcrew.v1.", "").replaceAll(".", "");
}

/** @param {protobuf.Field} field */
function member(field) {
  const scalar = field.type === "bool" ? "boolean" : /32$|double|float/.test(field.type) ? "number" : "string";
  const type = field.resolvedType ? name(field.resolvedType) : scalar;
  if (field.map || field.repeated) {
    return `${field.name}: ${field.map ? `Record<string, ${type}>` : `${type}[]`};`;
  }
  const mayBeAbsent = field.partOf || field.resolvedType instanceof protobuf.Type;
  return `${field.name}${mayBeAbsent && !ALWAYS_SET.test(`${field.parent?.name}.${field.name}`) ? "?" : ""}: ${type};`;
}

/**
 * @param {protobuf.ReflectionObject} item
 * @returns {string[]}
 */
function declare(item) {
  if (item instanceof protobuf.Enum) {
    return [`export type ${name(item)} = "${Object.keys(item.values).join('" | "')}";`];
  }
  if (item instanceof protobuf.Service) {
    // Interfaces of one name merge, so `Answers` has the response of every service's every call.
    return [
      `export interface Answers { ${item.methodsArray.map((it) => `${it.name}: ${it.responseType};`).join(" ")} }`,
    ];
  }
  const nested = item instanceof protobuf.Namespace ? item.nestedArray.flatMap(declare) : [];
  return item instanceof protobuf.Type
    ? [`export interface ${name(item)} { ${item.fieldsArray.map(member).join(" ")} }`, ...nested]
    : nested;
}

mkdirSync(`${import.meta.dirname}/generated`, { recursive: true });
writeFileSync(`${import.meta.dirname}/generated/messages.d.ts`, declare(root).join("\n") + "\n");
