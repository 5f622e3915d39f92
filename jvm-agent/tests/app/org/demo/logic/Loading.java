package org.demo.logic;

import extra.Helper;
import java.net.URL;
import java.net.URLClassLoader;

/** Code from other places. */
public final class Loading {
  private Loading() {}

  public static Object helper(String text) {
    return Helper.help(text);
  }

  public static Object library(String text) {
    return org.h2.util.StringUtils.toUpperEnglish(text);
  }

  /** Runs a check in a class loader that has no parent. */
  public static Object orphan(String text) throws Exception {
    URL[] classes = {Loading.class.getProtectionDomain().getCodeSource().getLocation()};
    try (URLClassLoader loader = new URLClassLoader(classes, null)) {
      return loader
          .loadClass("org.demo.logic.Checks")
          .getMethod("ints", String.class)
          .invoke(null, text);
    }
  }
}
