package ledger;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;

/**
 * Runs the statements of a script, given as a text. Each is one line, under a heading such as
 * {@code -- writes}.
 *
 * <pre>
 * Ledger URL SCRIPT load       runs its schema, and prints a dump if it can
 * Ledger URL SCRIPT dump
 * Ledger URL SCRIPT PORT [N]   serves; at the Nth write it stands still, and at the -Nth it dies
 * </pre>
 *
 * <p>With "migrating" in its URL it makes the schema as it starts. With "lazy" it connects only
 * when it is called.
 */
public final class Ledger {
  private final Map<String, List<String>> script = new HashMap<>();
  private final String url;
  private Books books;
  private int writes;

  private Ledger(String url, String text) {
    List<String> section = new ArrayList<>();
    for (String line : text.split("\n")) {
      if (line.startsWith("-- ")) {
        section = script.computeIfAbsent(line.substring(3), heading -> new ArrayList<>());
      } else if (!line.isEmpty()) {
        section.add(line);
      }
    }
    this.url = url;
  }

  private Books books() throws Exception {
    books = books == null ? Books.open(url) : books;
    return books;
  }

  public static void main(String[] args) throws Exception {
    Ledger ledger = new Ledger(args[0], args[1]);
    if (args[2].equals("load") || args[0].contains("migrating")) {
      ledger.run("schema");
    }
    if (!args[2].matches("\\d+")) {
      System.out.println(ledger.books().dump());
      System.exit(0);
    }
    if (!args[0].contains("lazy")) {
      ledger.run("start");
    }
    int fate = args.length > 3 ? Integer.parseInt(args[3]) : 0;
    Http.serve(args[2], (line, body, exchange) -> ledger.handle(line, body, fate));
  }

  private void run(String section) throws Exception {
    for (String statement : script.getOrDefault(section, List.of())) {
      books().run(statement);
    }
  }

  private String handle(String line, String body, int fate) throws Exception {
    if (line.equals("GET /contents")) {
      return books().contents();
    } else if (line.equals("POST /run")) {
      books().run(body);
    } else if (line.equals("POST /run-elsewhere")) {
      String[] urlAndStatement = body.split(" ", 2);
      Books.open(urlAndStatement[0]).run(urlAndStatement[1]);
    } else if (line.equals("POST /leak")) {
      books().leak(body);
    } else if (line.matches("POST /write/\\d{1,4}")) {
      write(Integer.parseInt(line.replaceAll("\\D", "")), fate);
    } else {
      throw new Http.Refused(404);
    }
    return "{}";
  }

  private void write(int number, int fate) throws Exception {
    List<String> all = script.get("writes");
    try {
      books().run(all.get(number % all.size()));
    } catch (Exception refused) {
      throw new Http.Refused(409);
    }
    if (++writes == fate) {
      Files.writeString(Path.of("still"), ProcessHandle.current().pid() + "\n");
      new Semaphore(0).acquireUninterruptibly();
    } else if (writes == -fate) {
      Runtime.getRuntime().halt(1);
    }
  }
}
