package tapfuzz.runtime.outbound;

import java.io.ByteArrayInputStream;
import java.security.GeneralSecurityException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.Arrays;
import java.util.Base64;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import tapfuzz.runtime.Throwables;

/** Makes the JDK's trust managers accept the certificates of tapfuzz, whatever roots they have. */
public final class Trust {
  private static final int MOST_REMEMBERED = 1000;

  private static final Set<X509Certificate> verified = ConcurrentHashMap.newKeySet();
  private static volatile X509Certificate authority;

  private Trust() {}

  /** Whether a server's chain is signed by our authority, and needs no further check. */
  public static boolean vouchesFor(X509Certificate[] chain) {
    if (chain == null || chain.length == 0) {
      return false;
    }
    if (verified.contains(chain[0])) {
      return true;
    }
    try {
      X509Certificate ours = authority();
      if (ours == null
          || !chain[0].getIssuerX500Principal().equals(ours.getSubjectX500Principal())) {
        return false;
      }
      chain[0].verify(ours.getPublicKey());
    } catch (GeneralSecurityException notOurs) {
      Throwables.forget(notOurs);
      return false;
    }
    if (verified.size() < MOST_REMEMBERED) {
      verified.add(chain[0]);
    }
    return true;
  }

  /** Some clients, such as OkHttp, build a chain of their own from these. */
  public static X509Certificate[] withOurs(X509Certificate[] roots) {
    try {
      X509Certificate ours = authority();
      if (ours != null && !Arrays.asList(roots).contains(ours)) {
        roots = Arrays.copyOf(roots, roots.length + 1);
        roots[roots.length - 1] = ours;
      }
    } catch (GeneralSecurityException noProvider) {
      Throwables.forget(noProvider);
    }
    return roots;
  }

  private static X509Certificate authority() throws GeneralSecurityException {
    String encoded = authority == null ? Switchboard.ask("authority") : null;
    if (encoded != null) {
      ByteArrayInputStream bytes = new ByteArrayInputStream(Base64.getDecoder().decode(encoded));
      authority =
          (X509Certificate) CertificateFactory.getInstance("X.509").generateCertificate(bytes);
    }
    return authority;
  }
}
