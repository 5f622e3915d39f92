package tapfuzz.runtime.outbound;

import java.io.BufferedReader;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import tapfuzz.runtime.Throwables;

/** The names that can be known without asking anybody. */
final class HostsFile {
  private final Map<String, List<InetAddress>> addresses = new HashMap<>();
  private final Map<InetAddress, String> names = new HashMap<>();

  HostsFile(String path) {
    try (BufferedReader lines =
        new BufferedReader(
            new InputStreamReader(new FileInputStream(path), StandardCharsets.UTF_8))) {
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        add(line.split("#", -1)[0].trim().toLowerCase(Locale.ROOT).split("\\s+"));
      }
    } catch (IOException unreadable) {
      // The system would know no names either.
      Throwables.forget(unreadable);
    }
  }

  /** Those of IPv4 come first, as the JDK has them. Null for a name that is not listed. */
  List<InetAddress> addressesOf(String name) {
    return addresses.get(name);
  }

  String nameOf(InetAddress address) {
    return names.get(address);
  }

  private void add(String[] words) {
    if (words.length < 2) {
      return;
    }
    InetAddress address;
    try {
      // What stands in brackets is never looked up, and a mapped address becomes one of IPv4.
      address = InetAddress.getByName((words[0].contains(":") ? "[" : "[::ffff:") + words[0] + "]");
    } catch (UnknownHostException malformed) {
      Throwables.forget(malformed);
      return;
    }
    names.putIfAbsent(address, words[1]);
    for (int i = 1; i < words.length; i++) {
      addresses.putIfAbsent(words[i], new ArrayList<>());
      List<InetAddress> known = addresses.get(words[i]);
      int place = 0;
      while (place < known.size() && known.get(place) instanceof Inet4Address) {
        place++;
      }
      known.add(address instanceof Inet4Address ? place : known.size(), address);
    }
  }
}
