package tapfuzz.runtime.schema;

import java.lang.reflect.GenericArrayType;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.lang.reflect.TypeVariable;
import java.lang.reflect.WildcardType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import tapfuzz.runtime.Reflect;

/** A class with its type arguments. An array has its component as the one argument. */
public final class Generic {
  private static final Generic ANY = new Generic(Object.class, Collections.emptyList());

  public final Class<?> raw;
  private final List<Generic> arguments;

  private Generic(Class<?> raw, List<Generic> arguments) {
    this.raw = raw;
    this.arguments = arguments;
  }

  /** From a type of the JDK, or the tokens of Jackson and Gson. Null for anything else. */
  public static Generic of(Object type) {
    return of(type, 4);
  }

  private static Generic of(Object type, int depth) {
    Object raw = type instanceof Class ? null : Reflect.call(type, "getRawClass");
    if (raw == null) {
      Object plain = type instanceof Type ? type : Reflect.call(type, "getType");
      return plain instanceof Type ? ANY.resolve((Type) plain) : null;
    }
    List<Generic> arguments = new ArrayList<>();
    for (int i = 0; depth > 0 && i < ((Class<?>) raw).getTypeParameters().length; i++) {
      Generic argument = of(Reflect.call(type, "containedType", i), depth - 1);
      arguments.add(argument == null ? ANY : argument);
    }
    return arguments.isEmpty() ? ANY.resolve((Type) raw) : new Generic((Class<?>) raw, arguments);
  }

  /** What a type that is written inside this class, or one above it, stands for. */
  public Generic resolve(Type type) {
    if (type instanceof ParameterizedType) {
      List<Generic> resolved = new ArrayList<>();
      for (Type argument : ((ParameterizedType) type).getActualTypeArguments()) {
        resolved.add(resolve(argument));
      }
      return new Generic((Class<?>) ((ParameterizedType) type).getRawType(), resolved);
    }
    if (type instanceof WildcardType) {
      Type[] lower = ((WildcardType) type).getLowerBounds();
      return resolve(lower.length > 0 ? lower[0] : ((WildcardType) type).getUpperBounds()[0]);
    }
    if (type instanceof GenericArrayType) {
      Generic item = resolve(((GenericArrayType) type).getGenericComponentType());
      return new Generic(Object[].class, Collections.singletonList(item));
    }
    if (type instanceof TypeVariable) {
      Object owner = ((TypeVariable<?>) type).getGenericDeclaration();
      if (!(owner instanceof Class)) {
        return ANY;
      }
      int index = Arrays.asList(((Class<?>) owner).getTypeParameters()).indexOf(type);
      return as((Class<?>) owner).argument(index);
    }
    Class<?> plain = (Class<?>) type;
    Class<?> item = plain.getComponentType();
    return new Generic(
        plain, item == null ? Collections.emptyList() : Collections.singletonList(resolve(item)));
  }

  /** This type as one of the classes or interfaces above it. */
  public Generic as(Class<?> above) {
    if (raw == above) {
      return this;
    }
    List<Type> parents = new ArrayList<>(Arrays.asList(raw.getGenericInterfaces()));
    parents.add(raw.getGenericSuperclass());
    for (Type parent : parents) {
      Type plain =
          parent instanceof ParameterizedType ? ((ParameterizedType) parent).getRawType() : parent;
      if (plain != null && above.isAssignableFrom((Class<?>) plain)) {
        return resolve(parent).as(above);
      }
    }
    return ANY;
  }

  public Generic argument(int index) {
    return index < arguments.size() ? arguments.get(index) : ANY;
  }

  @Override
  public String toString() {
    return raw.getName() + (arguments.isEmpty() ? "" : arguments);
  }
}
