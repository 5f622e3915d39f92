package tapfuzz.agent.database;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** SQL cut into statements, and each into names and signs in lower case. A string is one quote. */
final class Words {
  final List<List<String>> statements = new ArrayList<>();
  final List<String> literals = new ArrayList<>();

  private final String text;
  private int at;

  Words(String text, Engine engine) {
    this.text = text;
    boolean isMaria = engine == Engine.MARIADB;
    List<String> words = new ArrayList<>();
    while (at < text.length()) {
      char c = text.charAt(at);
      if (isMaria && (text.startsWith("/*!", at) || text.startsWith("/*M!", at))) {
        // MariaDB runs what such a comment holds, after the version that it asks for.
        at = text.indexOf('!', at) + 1;
        while (at < text.length() && Character.isDigit(text.charAt(at))) {
          at++;
        }
      } else if (text.startsWith("/*", at)) {
        skipComment(!isMaria);
      } else if (isLineComment(engine)) {
        while (at < text.length()
            && text.charAt(at) != '\n'
            && (isMaria || text.charAt(at) != '\r')) {
          at++;
        }
      } else if (c == '\'') {
        boolean isEscaped = at > 0 && !words.isEmpty() && words.get(words.size() - 1).equals("e");
        literals.add(quoted(isMaria || (isEscaped && isLetter(text.charAt(at - 1)))));
        words.add("'");
      } else if (c == '"' || c == '`') {
        String name = quoted(isMaria && c == '"');
        words.add(name.isEmpty() ? "'" : name.toLowerCase(Locale.ROOT));
      } else if (c == '$' && !isMaria && skipDollarQuoted()) {
        words.add("'");
      } else if (isLetter(c)) {
        int start = at;
        while (at < text.length() && isLetter(text.charAt(at))) {
          at++;
        }
        words.add(text.substring(start, at).toLowerCase(Locale.ROOT));
      } else if (text.charAt(at++) == ';') {
        end(words);
        words = new ArrayList<>();
      } else if (!Character.isWhitespace(c)) {
        words.add(String.valueOf(c));
      }
    }
    end(words);
  }

  private void end(List<String> words) {
    if (!words.isEmpty()) {
      statements.add(words);
    }
  }

  private static boolean isLetter(char c) {
    return Character.isLetterOrDigit(c) || c == '_' || c == '$';
  }

  private boolean isLineComment(Engine engine) {
    if (engine == Engine.MARIADB) {
      boolean isSpaced = at + 2 >= text.length() || text.charAt(at + 2) <= ' ';
      return text.charAt(at) == '#' || (text.startsWith("--", at) && isSpaced);
    }
    return text.startsWith("--", at) || (engine == Engine.H2 && text.startsWith("//", at));
  }

  private void skipComment(boolean nests) {
    int depth = 0;
    do {
      boolean opens = text.startsWith("/*", at) && (nests || depth == 0);
      boolean closes = text.startsWith("*/", at);
      depth += opens ? 1 : closes ? -1 : 0;
      at += opens || closes ? 2 : 1;
    } while (depth > 0 && at < text.length());
  }

  private boolean skipDollarQuoted() {
    int close = text.indexOf('$', at + 1);
    if (close < 0 || !text.substring(at + 1, close).matches("([\\p{L}_][\\p{L}\\w]*)?")) {
      return false;
    }
    String tag = text.substring(at, close + 1);
    int end = text.indexOf(tag, close + 1);
    at = end < 0 ? text.length() : end + tag.length();
    return true;
  }

  private String quoted(boolean hasBackslashes) {
    char quote = text.charAt(at++);
    StringBuilder content = new StringBuilder();
    while (at < text.length()) {
      char c = text.charAt(at++);
      boolean isLast = at == text.length();
      if (!isLast && (c == quote ? text.charAt(at) == quote : c == '\\' && hasBackslashes)) {
        c = text.charAt(at++);
      } else if (c == quote) {
        break;
      }
      content.append(c);
    }
    return content.toString();
  }
}
