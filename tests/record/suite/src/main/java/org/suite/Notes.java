package org.suite;

import java.util.concurrent.CompletableFuture;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;

/** What the tests call through MockMvc. */
@RestController
public final class Notes {
  @RequestMapping("/notes")
  public String now() {
    return "now";
  }

  @RequestMapping("/later")
  public CompletableFuture<String> later() {
    return CompletableFuture.completedFuture("later");
  }
}
