/**
 * Reads a command line as a POSIX shell would split it, so that a rule meets the commands in it however they are
 * chained, quoted or spaced. Nothing is expanded, so a command that is put together at run time stays unseen.
 */

export interface SimpleCommand {
  /** As it was written. */
  text: string;
  /** The program and its arguments, without their quotes. */
  words: string[];
  /** The files to which its output is redirected. */
  outputs: string[];
}

export interface CommandLine {
  commands: SimpleCommand[];
  /** What joins or encloses the commands, such as `&&`, `|` and `$(`. */
  operators: string[];
}

const redirection = /\d{0,2}(?:<<<|<<-?|[<>]&|>[>|]?(?!\()|<(?!\())|&>>?/y;
const operator = /&&|\|\||[$<>]\(|[;&|()`\n]/y;
const blank = /[^\S\n]+|\\\r?\n/y;
const comment = /#[^\n]*/y;
const piece = /'[^']*'?|\\\r?\n|\\.?|[^\s'"\\;&|()<>`$]+|./sy;
const substitution = /(\$\(|`)([^)`]*`?)/g;
const quotedPiece = /[^"\\]+|\\.?/sy;

export function readCommandLine(line: string): CommandLine {
  const commands: SimpleCommand[] = [];
  const operators: string[] = [];
  const delimiters: string[] = [];
  let current = { start: 0, words: [] as string[], outputs: [] as string[] };
  let at = 0;
  let word: string | undefined;
  /** The redirection that waits for its word. */
  let redirect = "";

  const take = (pattern: RegExp): string => {
    pattern.lastIndex = at;
    const [text = ""] = pattern.exec(line) ?? [];
    at += text.length;
    return text;
  };
  const endWord = (): void => {
    if (word === undefined) return;
    if (!redirect) current.words.push(word);
    else if (/^\d*<<-?$/.test(redirect)) delimiters.push(word);
    else if (/>[>|]?$/.test(redirect)) current.outputs.push(word);
    [word, redirect] = [undefined, ""];
  };
  const endCommand = (end: number): void => {
    endWord();
    const { start, words, outputs } = current;
    if (words.length + outputs.length > 0)
      commands.push({ text: line.slice(start, end).trim(), words, outputs });
  };
  const skipHereDocuments = (): void => {
    for (const delimiter of delimiters.splice(0)) {
      while (at < line.length && take(/[^\n]*\n?/y).trim() !== delimiter);
    }
  };
  const takeDoubleQuoted = (): string => {
    let text = "";
    for (let part = take(quotedPiece); part; part = take(quotedPiece)) {
      // A substitution runs in double quotes too. A part holds no double quote, so this goes one level deep.
      for (const [, opener = "", inner = ""] of part[0] === "\\" ? [] : part.matchAll(substitution)) {
        operators.push(opener);
        for (const command of readCommandLine(inner.replace(/`$/, "")).commands) commands.push(command);
      }
      text += part.replace(/^\\(?:\n|(["\\$`]))/, "$1");
    }
    at++;
    return text;
  };

  while (at < line.length) {
    const start = at;
    if (take(blank)) {
      endWord();
    } else if (word === undefined && take(comment)) {
      // A comment runs nothing.
    } else if (take(redirection)) {
      endWord();
      redirect = line.slice(start, at);
    } else if (take(operator)) {
      operators.push(line.slice(start, at));
      endCommand(start);
      if (line[start] === "\n") skipHereDocuments();
      current = { start: at, words: [], outputs: [] };
      redirect = "";
    } else {
      const text = take(piece);
      word = (word ?? "") + (text === '"' ? takeDoubleQuoted() : text.replace(/^'([^']*)'?$|^\\/, "$1"));
    }
  }
  endCommand(line.length);
  return { commands, operators };
}
