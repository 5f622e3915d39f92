package tapfuzz.runtime.hooks;

import java.lang.annotation.Annotation;
import java.math.BigDecimal;
import java.util.Collection;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import tapfuzz.runtime.Containers;
import tapfuzz.runtime.Needs;
import tapfuzz.runtime.Outcomes;
import tapfuzz.runtime.Reflect;
import tapfuzz.runtime.Relation;
import tapfuzz.runtime.Seen;
import tapfuzz.runtime.Target;
import tapfuzz.runtime.schema.Generic;
import tapfuzz.runtime.schema.Json;
import tapfuzz.runtime.schema.Naming;
import tapfuzz.runtime.schema.Notes;
import tapfuzz.runtime.schema.Schemas;

/**
 * Bean Validation. The hook sits where Hibernate Validator judges one value by one constraint, so
 * it sees nested beans, groups, method parameters and the items of containers alike.
 */
public final class ValidationHooks {
  /** One constraint at one place. Its outcomes are valid and invalid. */
  private static final class Rule {
    int id;
    Map<String, Object> bounds;
    String schema;
  }

  private static final int MOST_RULES = 8192;
  private static final Map<String, Rule> RULES = new ConcurrentHashMap<>();

  /** A short cut. An app that builds a validator for each request has new trees each time. */
  private static final Map<Object, Rule> BY_TREE = new ConcurrentHashMap<>();

  private ValidationHooks() {}

  /** The method is in the base class up to version 9.0, and then in each subclass. */
  @Hook(
      kind = Hook.Kind.LEAVE,
      methods =
          "org/hibernate/validator/internal/engine/constraintvalidation/"
              + "{ConstraintTree,SimpleConstraintTree,ComposingConstraintTree}.validateConstraints")
  public static void judged(boolean isValid, Object tree, Object run, Object context) {
    if (Outcomes.call() == 0) {
      return;
    }
    Rule rule = BY_TREE.get(tree);
    if (rule == null && RULES.size() < MOST_RULES) {
      if (BY_TREE.size() >= MOST_RULES) {
        BY_TREE.clear();
      }
      rule = describe(tree, context, valueOf(context));
      BY_TREE.put(tree, rule);
    }
    if (rule == null) {
      return;
    }
    int missed = Outcomes.decide(isValid, rule.id);
    if (isValid) {
      // An app may validate each item of each reply, so this way has to stay cheap.
      if (!Outcomes.isMissed(missed)) {
        missBounds(missed, valueOf(context), rule.bounds);
      }
    } else if (Outcomes.affords(missed, Needs.WORK)) {
      String seen = Seen.of(valueOf(context));
      // The solver goes by the name alone, where the value cannot be told.
      Needs.fits(missed, seen == null ? Seen.NULL : seen, rule.schema);
    }
  }

  private static Object valueOf(Object context) {
    return Reflect.call(context, "getCurrentValidatedValue");
  }

  private static void missBounds(int id, Object value, Map<String, Object> bounds) {
    Object size = value;
    if (value instanceof String) {
      size = ((String) value).length();
    } else if (value instanceof Collection && Containers.isReadable(value)) {
      size = ((Collection<?>) value).size();
    }
    Outcomes.miss(id, Outcomes.FAR);
    for (Map.Entry<String, Object> bound : bounds.entrySet()) {
      if (bound.getValue() instanceof BigDecimal) {
        boolean isLower = bound.getKey().startsWith("min");
        NumberHooks.miss(id, size, isLower ? Relation.LESS : Relation.GREATER, bound.getValue());
      }
    }
  }

  private static Rule describe(Object tree, Object context, Object value) {
    Object descriptor = Reflect.field(tree, "descriptor");
    Notes notes = new Notes();
    add(descriptor, notes);
    Object bean = Reflect.call(context, "getCurrentBean");
    String path = String.valueOf(Reflect.call(context, "getPropertyPath"));
    String[] steps = path.replaceAll("\\[[^]]*]|\\.<[^>]*>", "").split("\\.");
    String name = steps.length == 0 ? "" : steps[steps.length - 1];
    Class<?> owner = bean == null ? Object.class : bean.getClass();
    String place = owner.getName() + " " + path.replaceAll("\\[[^]]*]", "");
    String key = place + " " + Reflect.call(descriptor, "getAnnotation");
    Rule known = RULES.get(key);
    if (known != null) {
      return known;
    }

    Schemas schemas = new Schemas(Naming.PLAIN);
    Generic type = Generic.of(value == null ? Object.class : value.getClass());
    Rule rule = new Rule();
    rule.bounds = schemas.of(type, notes);
    // All that the property has to be, so that meeting this constraint breaks no other.
    Map<String, Object> whole = path.endsWith(">") ? null : schemas.property(owner, name);
    whole = whole == null ? Json.object("title", name) : whole;
    rule.bounds.forEach(whole::putIfAbsent);
    rule.schema = Json.write(whole);
    rule.id = Target.announce(owner.getName().split("\\$\\$")[0], name + " " + notes, 2);
    RULES.put(key, rule);
    return rule;
  }

  /** A constraint, and those that it is composed of. */
  private static void add(Object descriptor, Notes notes) {
    Object annotation = Reflect.call(descriptor, "getAnnotation");
    if (annotation instanceof Annotation) {
      notes.add((Annotation) annotation);
    }
    for (Object part : Reflect.items(Reflect.call(descriptor, "getComposingConstraints"))) {
      add(part, notes);
    }
  }
}
