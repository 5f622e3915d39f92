/** A main class in the default package. */
public final class Start {
  private Start() {}

  public static void main(String[] args) throws Exception {
    org.demo.boot.Main.main(args);
  }
}
