// Reads the operations of a GraphQL document, and the fields at the root of each.

/**
 * @typedef {{ kind: string, fields: string[] }} Operation
 * @typedef {{ fields: string[], spreads: string[] }} Selection
 */

const IGNORED = /[ \t\r\n,\ufeff]+|#[^\r\n]*/;
const STRING = /"""(?:\\"""|(?!"""|\\""")[\s\S])*"""|"(?!"")(?:\\.|[^"\\\r\n])*"/;
const OTHER = /[_A-Za-z]\w*|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?|\.\.\.|[!$():=@[\]{}]/;
const TOKEN = new RegExp(`${IGNORED.source}|(${STRING.source}|${OTHER.source})`, "y");

class Parser {
  /** @param {string} text */
  constructor(text) {
    /** @type {string[]} */
    this.tokens = [];
    for (TOKEN.lastIndex = 0; TOKEN.lastIndex < text.length; ) {
      const match = TOKEN.exec(text);
      if (!match) throw new SyntaxError("not a token");
      if (match[1]) this.tokens.push(match[1]);
    }
    this.tokens.reverse();
  }

  /** @returns {string} */
  peek() {
    return this.tokens.at(-1) ?? "";
  }

  /**
   * @param {RegExp} shape
   * @returns {string} the next token if it has this shape, else ""
   */
  take(shape) {
    return shape.test(this.peek()) ? (this.tokens.pop() ?? "") : "";
  }

  /**
   * @param {RegExp} shape
   * @returns {string}
   */
  expect(shape) {
    const token = this.take(shape);
    if (!token) throw new SyntaxError("unexpected token");
    return token;
  }

  /** @returns {string} */
  name() {
    return this.expect(/^[_A-Za-z]/);
  }

  /** Skips arguments or variables, then directives: none of them selects a field. */
  skipModifiers() {
    if (this.take(/^\(/)) {
      for (let depth = 1; depth > 0; ) {
        const token = this.expect(/./);
        depth += Number(token === "(") - Number(token === ")");
      }
    }
    if (this.take(/^@/)) {
      this.name();
      this.skipModifiers();
    }
  }

  /**
   * @param {Selection} [into]
   * @returns {Selection}
   */
  selection(into = { fields: [], spreads: [] }) {
    this.expect(/^\{/);
    do {
      if (!this.take(/^\.\.\./)) {
        const alias = this.name();
        into.fields.push(this.take(/^:/) ? this.name() : alias);
        this.skipModifiers();
        if (this.peek() === "{") this.selection();
      } else if (/^(on$|@|\{)/.test(this.peek())) {
        if (this.take(/^on$/)) this.name();
        this.skipModifiers();
        this.selection(into);
      } else {
        into.spreads.push(this.name());
        this.skipModifiers();
      }
    } while (!this.take(/^\}/));
    return into;
  }

  /** @returns {Operation[]} */
  document() {
    /** @type {{ kind: string, name: string, selection: Selection }[]} */
    const definitions = [];
    while (this.peek()) {
      this.take(/^"/);
      const kind = this.peek() === "{" ? "query" : this.expect(/^(query|mutation|subscription|fragment)$/);
      const name = this.take(/^[_A-Za-z]/);
      if (kind === "fragment") {
        this.expect(/^on$/);
        this.name();
      }
      this.skipModifiers();
      definitions.push({ kind, name, selection: this.selection() });
    }
    const fragments = definitions.filter(({ kind }) => kind === "fragment");
    /** @type {(selection: Selection, seen: Set<string>) => string[]} */
    const fieldsOf = ({ fields, spreads }, seen) => [
      ...fields,
      ...spreads.flatMap((spread) => {
        if (seen.has(spread)) return [];
        seen.add(spread);
        const found = fragments.filter(({ name }) => name === spread);
        return found.length > 0
          ? found.flatMap(({ selection }) => fieldsOf(selection, seen))
          : [`...${spread}`];
      }),
    ];
    return definitions
      .filter(({ kind }) => kind !== "fragment")
      .map(({ kind, selection }) => ({
        kind,
        fields: [...new Set(fieldsOf(selection, new Set()))].filter((field) => field !== "__typename"),
      }));
  }
}

/**
 * @param {string} text
 * @returns {Operation[]} none if the text is not a GraphQL document
 */
function operationsOf(text) {
  try {
    return new Parser(text).document();
  } catch {
    return [];
  }
}

module.exports = { operationsOf };
