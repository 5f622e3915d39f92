package tapfuzz.agent.rewrite;

import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.FrameNode;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.LabelNode;
import org.objectweb.asm.tree.MethodNode;
import tapfuzz.runtime.FileSinks;
import tapfuzz.runtime.Sinks.Use;

/** Makes the JDK's files, JDBC drivers and entity managers report the texts that they are given. */
public final class SinkRewriter implements Opcodes {
  private static final String FILES = "FileSinks";
  private static final String FILE = "java/io/File";
  private static final String NIO = "java/nio/file/Files";
  private static final String PROVIDER = "sun/nio/fs/UnixFileSystemProvider";

  /** By class, then by the name of a method. */
  private static final Map<String, Map<String, Consumer<MethodNode>>> PATCHES = new HashMap<>();

  /** By the start of a class's name. */
  private static final Map<String, Use> LANGUAGES = new HashMap<>();

  private static final Pattern STATEMENT_CLASS =
      Pattern.compile(
          ".*(Connection|Statement|SessionContract|/(Abstract)?Session|EntityManager)(Impl)?");
  private static final Pattern JDBC_METHOD =
      Pattern.compile("prepare(Statement|Call)|execute(Query|(Large)?Update)?|addBatch");
  private static final Pattern JPA_METHOD = Pattern.compile("create(Selection|Mutation)?Query");

  static {
    add("java/io/FileInputStream", "open", uses(Use.READ, 1));
    add("java/io/FileOutputStream", "open", uses(Use.WRITE, 1));
    add("java/io/RandomAccessFile", "open", opens(Type.INT_TYPE));
    add(FILE, "createNewFile", uses(Use.WRITE, 0));
    add(FILE, "delete", uses(Use.DELETE, 0));
    add(FILE, "list normalizedList", uses(Use.LIST, 0));
    add(FILE, "renameTo", uses(Use.MOVE, 0).andThen(uses(Use.MOVE, 1)));
    add(FILE, "mkdir", SinkRewriter::guardMkdir);
    add(FILE, "exists canRead", asks(FileSinks.EXISTS));
    add(FILE, "isFile", asks(FileSinks.IS_FILE));
    add(FILE, "isDirectory", asks(FileSinks.IS_FOLDER));
    add(NIO, "exists isReadable", asks(FileSinks.EXISTS));
    add(NIO, "notExists", asks(FileSinks.IS_MISSING));
    add(NIO, "isRegularFile", asks(FileSinks.IS_FILE));
    add(NIO, "isDirectory", asks(FileSinks.IS_FOLDER));
    // A walk reads the attributes of its start first, and ends there if that is missing.
    add(NIO, "walk find walkFileTree", uses(Use.LIST, 0));
    add(
        PROVIDER,
        "newByteChannel newFileChannel newAsynchronousFileChannel",
        opens(Type.getObjectType("java/util/Set")));
    add(PROVIDER, "implDelete", uses(Use.DELETE, 1));
    add(PROVIDER, "newDirectoryStream", uses(Use.LIST, 1));
    add(PROVIDER, "copy", uses(Use.READ, 1).andThen(uses(Use.WRITE, 2)));
    add(PROVIDER, "move", uses(Use.MOVE, 1).andThen(uses(Use.MOVE, 2)));
    add(PROVIDER, "createDirectory", SinkRewriter::guardCreateDirectory);

    speak(Use.MYSQL, "com/mysql/ org/mariadb/jdbc/");
    speak(Use.POSTGRESQL, "org/postgresql/jdbc");
    speak(
        Use.SQL,
        "org/h2/jdbc/ org/hsqldb/jdbc/ org/sqlite/ org/duckdb/ org/apache/derby/ oracle/jdbc/ "
            + "com/microsoft/sqlserver/ net/sourceforge/jtds/ org/firebirdsql/jdbc/");
    speak(Use.JPQL, "org/hibernate/internal/ org/eclipse/persistence/internal/jpa/");
  }

  private SinkRewriter() {}

  public static boolean concerns(String className) {
    return PATCHES.containsKey(className) || languageOf(className) != null;
  }

  public static byte[] rewrite(byte[] original) {
    ClassReader reader = new ClassReader(original);
    ClassNode node = new ClassNode();
    reader.accept(node, 0);
    Use language = languageOf(node.name);
    for (MethodNode method : node.methods) {
      if (method.instructions.size() == 0 || (method.access & ACC_BRIDGE) != 0) {
        continue;
      }
      if (language != null) {
        tapStatement(method, language);
      } else if (PATCHES.get(node.name).containsKey(method.name)) {
        PATCHES.get(node.name).get(method.name).accept(method);
      }
    }
    ClassWriter writer = new ClassWriter(reader, ClassWriter.COMPUTE_MAXS);
    node.accept(writer);
    return writer.toByteArray();
  }

  private static void add(String owner, String methods, Consumer<MethodNode> patch) {
    PATCHES.putIfAbsent(owner, new HashMap<>());
    for (String method : methods.split(" ")) {
      PATCHES.get(owner).put(method, patch);
    }
  }

  private static void speak(Use language, String packages) {
    for (String start : packages.split(" ")) {
      LANGUAGES.put(start, language);
    }
  }

  private static Use languageOf(String className) {
    for (Map.Entry<String, Use> entry : LANGUAGES.entrySet()) {
      if (className.startsWith(entry.getKey())) {
        return STATEMENT_CLASS.matcher(className).matches() ? entry.getValue() : null;
      }
    }
    return null;
  }

  private static void tapStatement(MethodNode method, Use language) {
    if ((method.access & (ACC_PUBLIC | ACC_STATIC)) == ACC_PUBLIC
        && method.desc.startsWith("(Ljava/lang/String;")
        && (language == Use.JPQL ? JPA_METHOD : JDBC_METHOD).matcher(method.name).matches()) {
      Code code = new Code().load(Code.OBJECT, 0).load(Code.OBJECT, 1).push(language.ordinal());
      code.call("Sinks", "statement", "(Ljava/lang/Object;Ljava/lang/String;I)V");
      method.instructions.insert(code.list);
    }
  }

  /** The path is in the given local. */
  private static Consumer<MethodNode> uses(Use use, int slot) {
    return method -> {
      Code code = new Code().load(Code.OBJECT, slot).push(use.ordinal());
      method.instructions.insert(code.call(FILES, "use", "(Ljava/lang/Object;I)V").list);
    };
  }

  /** The path is the first argument, and the second tells whether it is written. */
  private static Consumer<MethodNode> opens(Type mode) {
    return method -> {
      Code code = new Code().load(Code.OBJECT, 1).load(mode, 2);
      code.call(FILES, "open", Type.getMethodDescriptor(Type.VOID_TYPE, Code.OBJECT, mode));
      method.instructions.insert(code.list);
    };
  }

  private static Consumer<MethodNode> asks(int question) {
    return method -> {
      for (AbstractInsnNode insn : method.instructions.toArray()) {
        if (insn.getOpcode() == IRETURN) {
          Code code = new Code().load(Code.OBJECT, 0).push(question);
          code.call(FILES, "answer", "(ZLjava/lang/Object;I)Z");
          method.instructions.insertBefore(insn, code.list);
        }
      }
    };
  }

  private static void guardMkdir(MethodNode method) {
    LabelNode original = new LabelNode();
    Code code = new Code().load(Code.OBJECT, 0);
    code.call(FILES, "refusesFolder", "(Ljava/lang/Object;)Z");
    code.add(new JumpInsnNode(IFEQ, original)).op(ICONST_0).op(IRETURN);
    code.add(original).add(new FrameNode(F_SAME, 0, null, 0, null)).op(NOP);
    method.instructions.insert(code.list);
  }

  private static void guardCreateDirectory(MethodNode method) {
    Code code = new Code().load(Code.OBJECT, 1);
    method.instructions.insert(code.call(FILES, "makeFolder", "(Ljava/lang/Object;)V").list);
  }
}
