// Holds requests and answers to GitHub's published OpenAPI description. NODE_PATH leads to it.

const Ajv = require("ajv");
const description = require("@octokit/openapi/generated/api.github.com.json");

/** Any operation can give these, though few list them. */
const UNIVERSAL = [401, 403, 404];
const BASIC_ERROR = { $ref: "#/components/schemas/basic-error" };

const resolve = (it) =>
  it?.$ref
    ? resolve(
        it.$ref
          .split("/")
          .slice(1)
          .reduce((at, key) => at[key], description),
      )
    : it;

/** As plain JSON Schema, which has no `nullable`. An object may have only the fields that are described. */
function plain(original, closed = true) {
  const { nullable, ...schema } = resolve(original);
  if (schema.items) schema.items = plain(schema.items);
  for (const key of ["oneOf", "anyOf", "allOf"]) {
    if (schema[key]) schema[key] = schema[key].map((part) => plain(part, key !== "allOf"));
  }
  if (schema.oneOf) [schema.anyOf, schema.oneOf] = [schema.oneOf, undefined];
  if (typeof schema.additionalProperties === "object") schema.additionalProperties = plain(schema.additionalProperties);
  if (schema.properties) {
    const fields = Object.entries(schema.properties);
    schema.properties = Object.fromEntries(fields.map(([name, field]) => [name, plain(field)]));
    if (closed && fields.length > 0) schema.additionalProperties ??= false;
  }
  return nullable ? { anyOf: [schema, { type: "null" }] } : schema;
}

/** `value`, with a blank in each required field that it leaves out. */
function filled(original, value) {
  const schema = resolve(original);
  if (value === null || (value === undefined && schema.nullable)) return null;
  if (schema.allOf) return schema.allOf.reduce((whole, part) => filled(part, whole), value);
  const choices = schema.oneOf ?? schema.anyOf;
  if (choices) {
    const names = (choice) => resolve(choice).properties ?? {};
    const fits = (choice) => Object.keys(value ?? {}).every((name) => name in names(choice));
    return filled(choices.find(fits) ?? choices[0], value);
  }
  if (schema.type === "array") return (value ?? []).map((item) => filled(schema.items, item));
  if (schema.type === "object" || schema.properties) {
    const whole = { ...value };
    for (const [name, field] of Object.entries(schema.properties ?? {})) {
      if (whole[name] !== undefined || schema.required?.includes(name)) whole[name] = filled(field, whole[name]);
    }
    return whole;
  }
  return value ?? schema.enum?.[0] ?? { integer: 0, number: 0, boolean: false }[schema.type] ?? "";
}

const options = { strict: false, validateFormats: false, validateSchema: false, code: { optimize: false } };
const [exact, coercing] = [new Ajv(options), new Ajv({ ...options, coerceTypes: true })];
const validators = new Map();

function check(what, schema, value, ajv = exact) {
  const key = resolve(schema);
  if (!validators.has(key)) validators.set(key, ajv.compile(plain(schema)));
  const validate = validators.get(key);
  if (!validate(value)) throw new Error(`${what}: ${JSON.stringify(validate.errors.slice(0, 3))}`);
}

function operationOf(route) {
  const [method, path] = route.split(" ");
  const operation = description.paths[path]?.[method.toLowerCase()];
  if (!operation) throw new Error(`${route} is not described`);
  return operation;
}

/** Throws unless the description allows these parameters and this body. */
exports.checkRequest = (route, parameters, body) => {
  const operation = operationOf(route);
  const described = (operation.parameters ?? []).map(resolve);
  for (const [name, value] of Object.entries(parameters)) {
    const parameter = described.find((it) => it.name === name);
    if (!parameter) throw new Error(`${route} has no parameter ${name}`);
    check(`${route}, ${name}`, parameter.schema, value, coercing);
  }
  const content = resolve(operation.requestBody)?.content["application/json"];
  if (body !== undefined && !content) throw new Error(`${route} takes no body`);
  if (content && (body !== undefined || operation.requestBody.required)) check(route, content.schema, body);
};

/** The whole answer that has these fields. Throws unless the description allows it. */
exports.answer = (route, status, fields) => {
  const response = resolve(operationOf(route).responses[status]);
  if (!response && !UNIVERSAL.includes(status)) throw new Error(`${route} never answers ${status}`);
  const schema = response ? response.content?.["application/json"]?.schema : BASIC_ERROR;
  if (!schema) return undefined;
  const whole = JSON.parse(JSON.stringify(filled(schema, fields)));
  check(`the answer to ${route}`, schema, whole);
  return whole;
};
