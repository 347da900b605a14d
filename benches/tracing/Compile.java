// Compiles the module in the given folder over and over in one JVM, as a build daemon does, until it is stopped.

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import javax.tools.ToolProvider;

class Compile {
    public static void main(String[] arguments) throws Exception {
        var folder = Path.of(arguments[0]);
        var flags = Stream.of("-nowarn", "--patch-module", folder.getFileName() + "=" + folder, "-d", "classes");
        var sources = Files.walk(folder).map(Path::toString).filter(name -> name.matches(".*/[A-Z]\\w*\\.java"));
        var line = Stream.concat(flags, sources).toArray(String[]::new);
        while (ToolProvider.getSystemJavaCompiler().run(null, null, null, line) == 0) {}
        System.exit(1);
    }
}
