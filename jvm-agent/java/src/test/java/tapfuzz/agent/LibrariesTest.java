package tapfuzz.agent;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LibrariesTest {
  @ParameterizedTest
  @CsvSource({
    "org.shop.web.Main, org.shop.",
    "shop.web.Main, shop.",
    "uk.co.shop.Main, uk.co.shop.",
    "io.github.team.shop.Main, io.github.team.",
    "org.apache.shop.server.Main, org.apache.shop.",
    "io.swagger.Main,",
    "com.Main,",
    "Main,"
  })
  void theRootPackageStopsShortOfOtherAuthors(String mainClass, String root) {
    assertEquals(root, Libraries.rootPackage(mainClass));
  }

  @ParameterizedTest
  @CsvSource({
    "io.swagger.api.Pets, io.swagger.Main, false",
    "io.swagger.api.Pets, org.shop.Main, true",
    "org.springframework.boot.loader.Launcher, org.springframework.demo.Main, true",
    "net.other.Helper, org.shop.Main, false"
  })
  void anAppMayLiveInALibrarysPackage(String name, String mainClass, boolean isForeign) {
    assertEquals(isForeign, Libraries.isForeign(name, mainClass));
  }
}
