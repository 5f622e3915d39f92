package tapfuzz.agent.rewrite;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.objectweb.asm.tree.MethodNode;
import tapfuzz.runtime.Target;

/** The targets of one class, named so that the next run of the app names them alike. */
final class ClassTargets {
  final List<Target> all = new ArrayList<>();

  private final Map<Integer, Target> lines = new HashMap<>();
  private final Map<String, Integer> places = new HashMap<>();
  private final Map<MethodNode, Integer> methods = new HashMap<>();

  ClassTargets(List<MethodNode> methods) {
    for (MethodNode method : methods) {
      this.methods.put(method, this.methods.size());
    }
  }

  /** The target for a source line, which all methods of the class share. */
  Target line(int line) {
    Target target = lines.get(line);
    if (target == null) {
      target = Target.create(Target.Kind.LINE, line, "")[0];
      lines.put(line, target);
      all.add(target);
    }
    return target;
  }

  /** Creates the outcomes of one instruction, and gives the first. */
  Target outcomes(MethodNode method, Target.Kind kind, int line, int count) {
    String place = methods.get(method) + ":" + kind.ordinal() + ":" + line;
    int earlier = places.getOrDefault(place, 0);
    places.put(place, earlier + count);
    String[] names = new String[count];
    for (int i = 0; i < count; i++) {
      names[i] = methods.get(method) + "." + (earlier + i);
    }
    Target[] created = Target.create(kind, line, names);
    Collections.addAll(all, created);
    return created[0];
  }
}
