package org.demo.logic;

import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/** One check for each method. Tests find a line by its comment. */
public final class Checks {
  private static final List<String> CODES =
      Arrays.asList("a1 b2 c3 d4 e5 f6 g7 h8 i9 j0 k1 l2 m3 zz".split(" ")); // initialiser

  private enum Size {
    SMALL,
    LARGE
  }

  private Checks() {}

  public static Object ints(String text) {
    int number = Integer.parseInt(text); // parse int
    if (number == 271828) { // ints
      return "hit"; // hit
    }
    return "miss"; // miss
  }

  public static Object longs(String text) {
    long number = Long.parseLong(text);
    return number > Long.MAX_VALUE - 1; // longs
  }

  public static Object doubles(String text) {
    double number = Double.parseDouble(text); // parse double
    return number < 2.5; // doubles
  }

  public static Object floats(String text) {
    float number = Float.parseFloat(text);
    return number >= 0.7f; // floats
  }

  public static Object nulls(String text) {
    return text == null; // nulls
  }

  public static Object flags(String text) {
    boolean isLong = text.length() > 3;
    boolean[] flags = {isLong};
    return isLong || flags[0] || text.matches("x") || text.compareTo("a") < 0 ? 1 : 2; // flags
  }

  public static Object texts(String text) {
    boolean any = text.equals("open sesame"); // equals
    any |= text.startsWith("pre"); // startsWith
    any |= text.endsWith("fix"); // endsWith
    any |= text.contains("mid"); // contains
    any |= text.equalsIgnoreCase("Loud"); // equalsIgnoreCase
    any |= text.contentEquals(new StringBuilder("built")); // contentEquals
    any |= Objects.equals(text, "object"); // Objects.equals
    any |= text.isEmpty(); // isEmpty
    return any + " " + text.compareTo("order"); // compareTo
  }

  public static Object boxed(String text) {
    Long number = Long.valueOf(text);
    boolean same = number.equals(77L); // boxed equals
    int order = Long.compare(number, 88); // compare
    return same + " " + order + new BigDecimal(text).compareTo(new BigDecimal("9.5")); // decimal
  }

  public static Object words(String text) {
    switch (text) { // words
      case "Aa":
        return 1;
      case "BB":
        return 2;
      case "gamma":
        return 3;
      default:
        return 0;
    }
  }

  public static Object cases(String text) {
    int number = Integer.parseInt(text);
    switch (number) { // cases
      case 10:
        return 1;
      case 11:
        return 2;
      case 13:
        return 3;
      default:
        return 0;
    }
  }

  public static Object sizes(String text) {
    switch (Size.valueOf(text)) { // sizes
      case SMALL:
        return 1;
      case LARGE:
        return 2;
      default:
        return 0;
    }
  }

  public static Object codes(String text) {
    int found = 0;
    for (String code : CODES) {
      found += text.equals(code) ? 1 : 0; // codes
    }
    return found;
  }

  public static Object scan(String text) {
    int wanted = Integer.parseInt(text);
    int found = 0;
    for (int i = 0; i < 1_000_000; i += 10) {
      found += i == wanted ? 1 : 0; // scan
    }
    return found;
  }
}
