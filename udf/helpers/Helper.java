// Calls a user's static method in batches. src/helper.rs describes the messages, and src/pickle.rs their encoding.

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Map.entry;

import java.io.*;
import java.lang.reflect.Array;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.*;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

public class Helper {
    static final int MAX_NESTING = 256;
    static final Object MISFIT = new Object();
    static final Map<Class<?>, Class<?>> BOXES = Map.of(
            boolean.class, Boolean.class, byte.class, Byte.class, short.class, Short.class, int.class, Integer.class,
            long.class, Long.class, float.class, Float.class, double.class, Double.class, char.class, Character.class);
    static final Map<Class<?>, String> PIG_TYPES = Map.ofEntries(
            entry(Boolean.class, "boolean"), entry(Byte.class, "int"), entry(Short.class, "int"),
            entry(Integer.class, "int"), entry(Long.class, "long"), entry(Float.class, "float"),
            entry(Double.class, "double"), entry(BigInteger.class, "biginteger"), entry(BigDecimal.class, "bigdecimal"),
            entry(Instant.class, "datetime"), entry(Character.class, "chararray"), entry(String.class, "chararray"),
            entry(CharSequence.class, "chararray"));
    /** Of the overloads that can take a value, the one whose parameter comes first here is called. */
    static final List<Class<?>> PREFERRED = List.of(
            String.class, Long.class, Integer.class, Short.class, Byte.class, Double.class, BigDecimal.class,
            BigInteger.class, Float.class, CharSequence.class, Character.class);

    /** For each function, the overloads that it chooses from. */
    static final List<List<Method>> functions = new ArrayList<>();
    static boolean forPig;
    static Loader loader;

    /** Loads the user's classes, and so learns which files they may read. src/sightings.rs lists the kinds. */
    static class Loader extends URLClassLoader {
        /** Java does not tell which files are opened, but code needs one of these classes to open any. */
        static final Pattern READS_FILES = Pattern.compile(
                "java\\.(io\\.(File(?!NotFound)|RandomAccessFile)|nio\\.(file|channels)\\.|lang\\.(Process|Runtime$)"
                + "|net\\.(URL|URLClassLoader|http\\..*)$|util\\.(zip\\.ZipFile|jar\\.|prefs\\.)|sql\\.Driver)"
                + "|javax\\.(xml|script|imageio|sql)\\.");

        final List<Path> folders = new ArrayList<>();
        final Set<List<String>> known = new HashSet<>();
        final List<List<Object>> fresh = new ArrayList<>();

        Loader(List<URL> urls, List<?> classPath) {
            super(urls.toArray(new URL[0]), ClassLoader.getPlatformClassLoader());
            classPath.stream().map(it -> Path.of((String) it)).filter(Files::isDirectory).forEach(folders::add);
        }

        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (READS_FILES.matcher(name).lookingAt()) saw("hidden", "");
            return super.loadClass(name, resolve);
        }

        @Override
        public URL findResource(String name) {
            sawResource(name);
            return super.findResource(name);
        }

        @Override
        public Enumeration<URL> findResources(String name) throws IOException {
            sawResource(name);
            return super.findResources(name);
        }

        /** Classes and all that is in a jar are known by their content. */
        void sawResource(String name) {
            if (!name.endsWith(".class")) folders.forEach(folder -> saw("read", folder + "/" + name));
        }

        synchronized void saw(String kind, String path) {
            if (known.add(List.of(kind, path))) fresh.add(List.of(kind, path.getBytes(UTF_8)));
        }

        synchronized List<List<Object>> takeSightings() {
            var taken = List.copyOf(fresh);
            fresh.clear();
            return taken;
        }
    }

    public static void main(String[] arguments) throws IOException {
        var requests = new DataInputStream(new BufferedInputStream(new FileInputStream(FileDescriptor.in)));
        var answers = new DataOutputStream(new BufferedOutputStream(new FileOutputStream(FileDescriptor.in)));
        System.setIn(InputStream.nullInputStream());
        for (byte[] header; (header = requests.readNBytes(4)).length == 4; answers.flush()) {
            var request = (List<?>) read(requests.readNBytes(ByteBuffer.wrap(header).getInt()));
            var answer = new ByteArrayOutputStream();
            if (request.get(0) instanceof String) {
                forPig = (Boolean) request.get(2);
                write(load((String) request.get(0), (List<?>) request.get(1)), answer, 0);
            } else {
                call(request, answer);
            }
            answer.write('.');
            System.out.flush();
            answers.writeInt(answer.size());
            answer.writeTo(answers);
        }
        System.exit(0);
    }

    static List<?> load(String name, List<?> classPath) throws IOException {
        var urls = new ArrayList<URL>();
        var files = new ArrayList<String>();
        for (Object entry : classPath) {
            Path path = Path.of((String) entry);
            urls.add(path.toUri().toURL());
            try (var found = Files.walk(path.toRealPath())) {
                found.filter(it -> !Files.isDirectory(path) || it.toString().endsWith(".class"))
                        .sorted().forEach(it -> files.add(it.toString()));
            }
        }
        if (loader == null) loader = new Loader(urls, classPath);
        Thread.currentThread().setContextClassLoader(loader);
        if (loader.getResource(name.replace('.', '/') + ".class") != null) {
            return List.of("`" + name + "` is a class\nhelp: name one of its public static methods");
        }
        int dot = name.lastIndexOf('.');
        String owner = name.substring(0, Math.max(dot, 0));
        List<Method> all;
        try {
            all = Arrays.stream(Class.forName(owner, true, loader).getMethods())
                    .filter(it -> Modifier.isStatic(it.getModifiers()) && it.getReturnType() != void.class)
                    .sorted(Comparator.comparing(Helper::preference).thenComparing(Method::toString))
                    .collect(Collectors.toList());
        } catch (ClassNotFoundException error) {
            return List.of("`" + name + "` is no static method: there is no class `" + owner + "`");
        } catch (LinkageError error) {
            Throwable cause = error.getCause() == null ? error : error.getCause();
            return List.of("cannot load the class of `" + name + "`: " + cause);
        }
        var overloads = new ArrayList<>(all);
        overloads.removeIf(it -> !it.getName().equals(name.substring(dot + 1)));
        if (overloads.isEmpty()) {
            String known = all.stream().map(Method::getName).distinct().sorted().collect(Collectors.joining("`, `"));
            return List.of("`" + name + "` is no public static method with a result"
                    + (all.isEmpty() ? "" : "\nhelp: the class has `" + known + "`"));
        }
        overloads.forEach(Method::trySetAccessible);
        int earlier = functions.size();
        if (forPig) overloads.forEach(it -> functions.add(List.of(it)));
        else functions.add(overloads);
        var described = new ArrayList<Object>();
        for (List<Method> methods : functions.subList(earlier, functions.size())) {
            var counts = methods.stream().mapToInt(Method::getParameterCount).summaryStatistics();
            Object[] types = Arrays.stream(methods.get(0).getParameterTypes()).map(Helper::pigType).toArray();
            Class<?> result = methods.get(0).getReturnType();
            described.add(List.of(name, counts.getMin(), counts.getMax(), types, pigType(result)));
        }
        return Arrays.asList(null, described, files, earlier, loader.takeSightings());
    }

    static int preference(Method method) {
        return Arrays.stream(method.getParameterTypes())
                .mapToInt(it -> Math.floorMod(PREFERRED.indexOf(BOXES.getOrDefault(it, it)), PREFERRED.size() + 1))
                .sum();
    }

    static String pigType(Class<?> type) {
        if (Collection.class.isAssignableFrom(type) || (type.isArray() && type != byte[].class)) return "bag";
        if (Map.class.isAssignableFrom(type)) return "map[]";
        return PIG_TYPES.getOrDefault(BOXES.getOrDefault(type, type), "bytearray");
    }

    static void call(List<?> request, ByteArrayOutputStream answer) throws IOException {
        List<Method> overloads = functions.get(((Long) request.get(0)).intValue());
        var faults = new ArrayList<Object>();
        var result = new ByteArrayOutputStream();
        answer.write(new byte[] {'(', '('});
        for (int row = 0; row < (Long) request.get(1); row++) {
            var arguments = new Object[request.size() - 2];
            for (int at = 0; at < arguments.length; at++) arguments[at] = ((List<?>) request.get(at + 2)).get(row);
            try {
                result.reset();
                write(invoke(overloads, arguments), result, 0);
                result.writeTo(answer);
            } catch (ReflectiveOperationException | RuntimeException thrown) {
                Throwable error = thrown instanceof InvocationTargetException ? thrown.getCause() : thrown;
                if (error instanceof OutOfMemoryError || error instanceof LinkageError) throw (Error) error;
                faults.add(List.of(row, error.getClass().getSimpleName(), Objects.toString(error.getMessage(), "")));
                answer.write('N');
            }
        }
        answer.write('l');
        write(faults, answer, 0);
        write(loader.takeSightings(), answer, 0);
        answer.write('t');
    }

    static Object invoke(List<Method> overloads, Object[] arguments) throws ReflectiveOperationException {
        for (Method method : overloads) {
            Class<?>[] types = method.getParameterTypes();
            if (types.length != arguments.length) continue;
            var converted = new Object[types.length];
            Arrays.setAll(converted, at -> convert(arguments[at], types[at]));
            if (!Arrays.asList(converted).contains(MISFIT)) return method.invoke(null, converted);
        }
        // Null cannot be a primitive, so it gives null.
        if (Arrays.asList(arguments).contains(null)) return null;
        throw new IllegalArgumentException(Arrays.toString(arguments) + " fits no parameters");
    }

    /** The value as that type, or MISFIT. */
    static Object convert(Object value, Class<?> declared) {
        Class<?> type = BOXES.getOrDefault(declared, declared);
        if (value == null) return declared.isPrimitive() ? MISFIT : null;
        if (value instanceof byte[] && type != byte[].class) value = new String((byte[]) value, UTF_8);
        if (type.isInstance(value)) return value;
        if (value instanceof Number) return convertNumber((Number) value, type);
        if (value instanceof String && type == byte[].class) return ((String) value).getBytes(UTF_8);
        if (value instanceof String && type == Character.class && ((String) value).length() == 1) {
            return ((String) value).charAt(0);
        }
        if (!(value instanceof List && type.isArray())) return MISFIT;
        var items = (List<?>) value;
        Object array = Array.newInstance(type.getComponentType(), items.size());
        for (int at = 0; at < items.size(); at++) {
            Object item = items.get(at);
            // A bag of single fields stands for an array of those.
            if (forPig && item instanceof List && ((List<?>) item).size() == 1) item = ((List<?>) item).get(0);
            item = convert(item, type.getComponentType());
            if (item == MISFIT) return MISFIT;
            Array.set(array, at, item);
        }
        return array;
    }

    static Object convertNumber(Number number, Class<?> type) {
        if (type == Double.class) return number.doubleValue();
        if (type == Float.class) return number.floatValue();
        if (number instanceof Double && type != BigDecimal.class) return MISFIT;
        try {
            var exact = number instanceof Long ? BigDecimal.valueOf((Long) number) : new BigDecimal(number.toString());
            if (type == Integer.class) return exact.intValueExact();
            if (type == Long.class) return exact.longValueExact();
            if (type == Short.class) return exact.shortValueExact();
            if (type == Byte.class) return exact.byteValueExact();
            if (type == BigInteger.class) return exact.toBigIntegerExact();
            return type == BigDecimal.class ? exact : MISFIT;
        } catch (ArithmeticException | NumberFormatException tooLarge) {
            return MISFIT;
        }
    }

    static Object read(byte[] message) {
        var in = ByteBuffer.wrap(message).order(ByteOrder.LITTLE_ENDIAN);
        var outer = new ArrayDeque<List<Object>>();
        List<Object> items = new ArrayList<>();
        for (int code; (code = in.get() & 0xff) != '.'; ) {
            if (code == '(') {
                outer.push(items);
                items = new ArrayList<>();
            } else if (code == 'l' || code == 't') {
                outer.peek().add(items);
                items = outer.pop();
            } else if (code == 'd') {
                var map = new LinkedHashMap<Object, Object>();
                for (int at = 0; at < items.size(); at += 2) map.put(items.get(at), items.get(at + 1));
                items = outer.pop();
                items.add(map);
            } else if (code == 'Q') {
                Object id = items.remove(items.size() - 1);
                items.add(id instanceof Long ? instant((Long) id) : new BigDecimal((String) id));
            } else {
                items.add(readSimple(code, in));
            }
        }
        return items.get(0);
    }

    static Object readSimple(int code, ByteBuffer in) {
        if (code == 'N') return null;
        if (code == 0x88 || code == 0x89) return code == 0x88;
        if (code == 'J') return (long) in.getInt();
        if (code == 0x8a) return in.position(in.position() + 1).getLong();
        if (code == 'G') return Double.longBitsToDouble(Long.reverseBytes(in.getLong()));
        var bytes = new byte[in.getInt()];
        in.get(bytes);
        return code == 'X' ? new String(bytes, UTF_8) : bytes;
    }

    static void write(Object value, OutputStream out, int depth) throws IOException {
        if (depth > MAX_NESTING) throw new IllegalArgumentException("the result nests too deep");
        if (value == null) {
            out.write('N');
        } else if (value instanceof Boolean) {
            out.write((Boolean) value ? 0x88 : 0x89);
        } else if (value instanceof Double || value instanceof Float) {
            // Meteor has no floats, and 0.1f should be its 0.1.
            boolean byDigits = value instanceof Float && !forPig;
            double number = byDigits ? Double.parseDouble(value.toString()) : ((Number) value).doubleValue();
            out.write(ByteBuffer.allocate(9).put((byte) 'G').putDouble(number).array());
        } else if (value instanceof BigDecimal || value instanceof BigInteger || value instanceof Instant) {
            write(value instanceof Instant ? (Object) micros((Instant) value) : value.toString(), out, depth);
            out.write('Q');
        } else if (value instanceof Number) {
            long number = Long.reverseBytes(((Number) value).longValue());
            out.write(ByteBuffer.allocate(10).put((byte) 0x8a).put((byte) 8).putLong(number).array());
        } else if (value instanceof CharSequence || value instanceof Character || value instanceof Enum) {
            writeCounted('X', value.toString().getBytes(UTF_8), out);
        } else if (value instanceof byte[]) {
            writeCounted('B', (byte[]) value, out);
        } else if (value instanceof Map) {
            out.write('(');
            for (var entry : ((Map<?, ?>) value).entrySet()) {
                write(String.valueOf(entry.getKey()), out, depth);
                write(entry.getValue(), out, depth + 1);
            }
            out.write('d');
        } else if (value instanceof Collection || value.getClass().isArray()) {
            Object array = value instanceof Collection ? ((Collection<?>) value).toArray() : value;
            out.write('(');
            for (int at = 0; at < Array.getLength(array); at++) write(Array.get(array, at), out, depth + 1);
            out.write('l');
        } else {
            throw new IllegalArgumentException("a script cannot hold a " + value.getClass().getName());
        }
    }

    static Instant instant(long micros) {
        return Instant.ofEpochSecond(micros / 1_000_000, micros % 1_000_000 * 1000);
    }

    static long micros(Instant instant) {
        return Math.addExact(Math.multiplyExact(instant.getEpochSecond(), 1_000_000L), instant.getNano() / 1000);
    }

    static void writeCounted(char code, byte[] bytes, OutputStream out) throws IOException {
        out.write(ByteBuffer.allocate(5).put((byte) code).putInt(Integer.reverseBytes(bytes.length)).array());
        out.write(bytes);
    }
}
