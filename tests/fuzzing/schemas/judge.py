"""Holds documents, recordings and values against validators that share no code with tapfuzz.

It reads a list of jobs from stdin, and prints for each how much it checked and what was wrong.
A job has a `document`. With `calls`, each a JSON text, those are checked against it. Otherwise the
document itself is checked, and then the exchanges of a `recording`, if there is one.
"""

import base64
import email
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

jsonschema = import_module("jsonschema")
schema_validator = import_module("openapi_schema_validator")
spec_validator = import_module("openapi_spec_validator")
yaml = import_module("yaml")
# Python's own regular expressions lack classes such as \p{L}.
vars(import_module("jsonschema._keywords"))["re"] = import_module("regex")

Json = Any
CHECK_OPENRPC = """
const text = require("fs").readFileSync(0, "utf8");
const verdict = require("@open-rpc/schema-utils-js").validateOpenRPCDocument(JSON.parse(text));
if (verdict !== true) console.log(verdict.message);
"""


class Document:
    def __init__(self, path: str) -> None:
        text = Path(path).read_text(encoding="utf-8")
        self.root: Json = json.loads(text) if path.endswith(".json") else yaml.safe_load(text)
        if "openrpc" in self.root:
            kind = jsonschema.Draft7Validator
        elif "swagger" in self.root:
            kind = jsonschema.Draft4Validator
        elif self.root["openapi"].startswith("3.0"):
            kind = schema_validator.OAS30WriteValidator
        else:
            kind = jsonschema.Draft202012Validator
        formats = jsonschema.Draft202012Validator.FORMAT_CHECKER
        self.validator = kind(self.root, format_checker=formats)

    def flaws(self) -> Iterator[str]:
        if "openrpc" in self.root:
            command, text = ["node", "-e", CHECK_OPENRPC], json.dumps(self.root)
            yield from filter(None, [subprocess.check_output(command, input=text, text=True)])
        else:
            errors = spec_validator.OpenAPIV31SpecValidator(self.root).iter_errors()
            yield from (error.message for error in errors)

    def follow(self, part: Json) -> Json:
        while "$ref" in part:
            steps, part = part["$ref"].split("/")[1:], self.root
            for step in steps:
                part = part[step]
        return part

    def check(self, place: str, schema: Json, value: Json) -> Iterator[str]:
        for error in self.validator.evolve(schema=schema).iter_errors(value):
            if not self.lacks_read_only(error):
                yield f"{place}{error.json_path[1:]}: {error.message[:200]}"

    def lacks_read_only(self, error: Json) -> bool:
        """The validator misses that a required field is read-only if that stands under `allOf`."""
        parts = (
            map(self.follow, error.schema.get("allOf", [])) if error.validator == "required" else []
        )
        fields = (field for part in parts for field in part.get("properties", {}).items())
        return any(one.get("readOnly") and repr(name) in error.message for name, one in fields)

    def check_texts(self, place: str, schema: Json, texts: list[str]) -> list[str]:
        """Texts conform if some way of reading them does."""
        readings: list[Json] = [texts, [typed(text) for text in texts]]
        if len(texts) == 1:
            readings += [texts[0], typed(texts[0]), [typed(text) for text in texts[0].split(",")]]
        return min((list(self.check(place, schema, one)) for one in readings), key=len)


def typed(text: str) -> Json:
    try:
        return json.loads(text)
    except ValueError:
        return text


def named(pairs: list[tuple[str, str]], name: str) -> list[str]:
    return [value for key, value in pairs if key == name]


def headers(message: Json) -> list[tuple[str, str]]:
    return [(one["name"].lower(), one["value"]) for one in message.get("headers") or []]


def body(content: Json) -> str:
    text: str = content.get("text") or ""
    is_coded = content.get("encoding") == "base64"
    return base64.b64decode(text).decode(errors="replace") if is_coded else text


def form(label: str, content: Json) -> list[tuple[str, str]]:
    text = body(content)
    if not text:
        return [(one["name"], one.get("value", "")) for one in content.get("params") or []]
    if "multipart" not in label:
        return parse_qsl(text, keep_blank_values=True)
    parts = list(email.message_from_string(f"content-type: {label}\n\n{text}").walk())[1:]
    return [
        (str(p.get_param("name", "", "content-disposition")), str(p.get_payload())) for p in parts
    ]


def check_body(document: Document, place: str, spec: Json, message: Json) -> Iterator[str]:
    content = message.get("postData") or message.get("content") or {}
    label = next(iter(named(headers(message), "content-type")), content.get("mimeType") or "")
    media, text = label.split(";")[0].strip().lower(), body(content)
    if not text and not content.get("params"):
        yield from [f"{place} is missing"] if spec.get("required") else []
        return
    offered = spec.get("content", {})
    if media not in offered and "*/*" not in offered:
        yield f"{place}: {media} is not listed"
        return
    schema = offered.get(media, offered.get("*/*")).get("schema", {})
    if "contentSchema" in schema:
        yield from document.check(place, schema["contentSchema"], json.loads(text))
    elif "properties" in schema and "form" in media and (pairs := form(label, content)):
        for name in sorted({key for key, _ in pairs} | set(schema.get("required", []))):
            if name in schema["properties"] and named(pairs, name):
                field = schema["properties"][name]
                yield from document.check_texts(f"{place}.{name}", field, named(pairs, name))
            else:
                yield f"{place}.{name} is missing, or is not listed"
    elif "form" not in media:
        yield from document.check(place, schema, typed(text) if "json" in media else text)


def find_operation(document: Document, request: Json) -> tuple[Json, list[tuple[str, str]]] | None:
    """The operation with the most literal path that fits, and the values of its parameters."""
    url = urlsplit(request["url"])
    origin = re.sub(r":(80|443)$", "", f"{url.scheme}://{url.netloc}")
    for template in sorted(document.root["paths"], key=lambda t: (t.count("{"), -len(t))):
        operation = document.root["paths"][template].get(request["method"].lower())
        pieces = re.split(r"\{(.*?)\}", template)
        pattern = "([^/]+)".join(re.escape(piece) for piece in pieces[::2])
        found = re.fullmatch(pattern, url.path or "/")
        if operation and found:
            servers = operation.get("servers", document.root["servers"])
            if {"url": origin} in servers:
                return operation, list(zip(pieces[1::2], map(unquote, found.groups()), strict=True))
    return None


def check_exchange(document: Document, entry: Json) -> list[str] | None:
    request, response = entry["request"], entry.get("response") or {}
    if not (found := find_operation(document, request)):
        return None
    operation, in_path = found
    cookies = [c.strip() for h in named(headers(request), "cookie") for c in h.split(";")]
    sent = {
        "path": in_path,
        "query": parse_qsl(urlsplit(request["url"]).query, keep_blank_values=True)
        or [(one["name"], one["value"]) for one in request.get("queryString") or []],
        "header": headers(request),
        "cookie": [(c.partition("=")[0], c.partition("=")[2]) for c in cookies],
    }
    flaws = []
    for parameter in operation.get("parameters", []):
        name, texts = parameter["name"], named(sent[parameter["in"]], parameter["name"])
        holder = parameter.get("content", {}).get("application/json", parameter)
        if texts:
            flaws += document.check_texts(name, holder["schema"], texts)
        elif parameter.get("required"):
            flaws.append(f"{name} is missing")
    schemes = document.root.get("components", {}).get("securitySchemes", {})

    def is_sent(name: str) -> bool:
        scheme = schemes[name]
        return bool(named(sent[scheme.get("in", "header")], scheme.get("name", "authorization")))

    if not any(all(map(is_sent, wanted)) for wanted in operation.get("security", [{}])):
        flaws.append("it lacks credentials")
    flaws += check_body(document, "request", operation.get("requestBody", {}), request)
    if (status := int(response.get("status") or 0)) > 0:
        replies = operation.get("responses", {})
        if spec := replies.get(str(status), replies.get("default")):
            flaws += check_body(document, "reply", spec, response)
        else:
            flaws.append(f"the status {status} is not listed")
    return flaws


def check_params(document: Document, method: Json, params: Json) -> Iterator[str]:
    structure = "by-name" if isinstance(params, dict) else "by-position"
    if params and method.get("paramStructure", "either") not in (structure, "either"):
        yield f"the params are {structure}"
    listed = [document.follow(one) for one in method["params"]]
    if not isinstance(params, dict):
        yield from ["there are too many params"] if len(params) > len(listed) else []
        params = dict(zip((one["name"] for one in listed), params, strict=False))
    for one in listed:
        if one["name"] in params:
            yield from document.check(one["name"], one["schema"], params[one["name"]])
        elif one.get("required"):
            yield f"{one['name']} is missing"


def listed(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [value]


def check_rpc(document: Document, entry: Json) -> list[str]:
    methods = {method["name"]: method for method in document.root["methods"]}
    replies = listed(json.loads(body(entry["response"]["content"]) or "[]"))
    flaws: list[str] = []
    for request in listed(json.loads(body(entry["request"]["postData"]))):
        method = methods[request["method"]]
        flaws += check_params(document, method, request.get("params", []))
        for reply in (one for one in replies if one["id"] == request.get("id")):
            if not reply.get("error"):
                flaws += document.check("result", method["result"]["schema"], reply["result"])
            elif reply["error"]["code"] not in [one["code"] for one in method.get("errors", [])]:
                flaws.append(f"the error {reply['error']['code']} is not listed")
    return flaws


def check_call(document: Document, call: Json) -> list[str]:
    """A call has a `method`, a `template`, and its typed `query` and JSON `body` if it has them."""
    if "openrpc" in document.root:
        methods = (m for m in document.root["methods"] if m["name"] == call["body"]["method"])
        return list(check_params(document, next(methods), call["body"]["params"]))
    operation = document.root["paths"][call["template"]][call["method"].lower()]
    content = document.follow(operation.get("requestBody", {})).get("content", {})
    schema = content.get("application/json", {}).get("schema", {})
    flaws: list[str] = []
    for one in map(document.follow, operation.get("parameters", [])):
        if one["in"] == "body":
            schema = one["schema"]
        elif one["in"] == "query" and one["name"] in call.get("query", {}):
            flaws += document.check(one["name"], one.get("schema", {}), call["query"][one["name"]])
        elif one["in"] == "query" and one.get("required"):
            flaws.append(f"{one['name']} is missing")
    return flaws + list(document.check("body", schema, call["body"]) if "body" in call else [])


def run(job: Json) -> Json:
    document = Document(job["document"])
    if "calls" in job:
        each = [
            (call["template"], check_call(document, call)) for call in map(json.loads, job["calls"])
        ]
        return {"checked": len(each), "flaws": [f"{at} {one}" for at, own in each for one in own]}
    flaws, checked = list(document.flaws()), 0
    if "recording" in job:
        check = check_rpc if "openrpc" in document.root else check_exchange
        for entry in json.loads(Path(job["recording"]).read_bytes())["log"]["entries"]:
            if (found := check(document, entry)) is not None:
                checked += 1
                flaws += [f"{entry['request']['url'][:80]}: {flaw}" for flaw in found]
    return {"checked": checked, "flaws": flaws}


if __name__ == "__main__":
    json.dump([run(job) for job in json.load(sys.stdin)], sys.stdout)
