// The API's reference, from its OpenAPI description.

import { byId, element } from "./common.js";

function typeOf(schema) {
  if (schema.anyOf) return schema.anyOf.filter((one) => one.type !== "null").map(typeOf).join(" or ");
  if (schema.items) return `list of ${typeOf(schema.items)}`;
  const range = schema.maximum ? `, ${schema.minimum} to ${schema.maximum}` : "";
  return schema.enum?.join(" | ") ?? schema.type + range;
}

function fieldRows({ properties = {}, required = [] }) {
  return Object.entries(properties).map(([name, field]) => {
    const note = required.includes(name) ? "; required" : field.default?.length ? `; default ${field.default}` : "";
    return element("tr", ...[name, typeOf(field) + note, field.description ?? ""].map((text) => element("td", text)));
  });
}

export async function startReference() {
  const { paths, components } = await (await fetch("openapi.json")).json();
  for (const [path, methods] of Object.entries(paths)) {
    const route = methods.post ?? methods.get;
    const given = Object.values(route.requestBody?.content ?? {})[0]?.schema ?? {};
    const schema = given.$ref ? components.schemas[given.$ref.split("/").at(-1)] : given;
    const title = `${Object.keys(methods).join(", ").toUpperCase()} ${path}`;
    const card = element("section", element("h2", title), element("p", route.description));
    card.append(element("table", ...fieldRows(schema)));
    for (const example of schema.examples ?? []) {
      const body = JSON.stringify(example).replaceAll("'", "'\\''");
      card.append(element("pre", `curl ${new URL(`.${path}`, location.href)} --json '${body}'`));
    }
    card.className = "card";
    byId("routes").append(card);
  }
}
