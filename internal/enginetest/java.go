//go:build engines

package enginetest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const buildClasspathGoal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"

// Classpath resolves Maven coordinates and what they depend on. A coordinate is
// "group:artifact:version", perhaps followed by ":classifier". One written
// "!group:artifact", where either may be "*", is left out of the dependencies.
func Classpath(t testing.TB, coordinates ...string) string {
	t.Helper()
	read := func() (folder, classpath string) {
		folder = cached(t, "maven", coordinates, func(folder string) { resolve(t, folder, coordinates) })
		text, err := os.ReadFile(filepath.Join(folder, "classpath"))
		check(t, err)
		return folder, strings.TrimSpace(string(text))
	}
	folder, classpath := read()
	for _, jar := range filepath.SplitList(classpath) {
		if !exists(jar) { // Maven's own cache has been emptied since.
			check(t, os.RemoveAll(folder))
			_, classpath = read()
			break
		}
	}
	return classpath
}

func resolve(t testing.TB, folder string, coordinates []string) {
	t.Helper()
	check(t, os.MkdirAll(folder, 0o755))
	check(t, os.WriteFile(filepath.Join(folder, "pom.xml"), []byte(projectFile(t, coordinates)), 0o644))
	maven := Command(t, "mvn", "--batch-mode", "--quiet", "--update-snapshots", buildClasspathGoal, "-Dmdep.outputFile=classpath")
	maven.Dir = folder
	maven.Env = append(os.Environ(), "MAVEN_OPTS=-XX:TieredStopAtLevel=1 "+os.Getenv("MAVEN_OPTS"))
	Output(t, maven)
}

func projectFile(t testing.TB, coordinates []string) string {
	t.Helper()
	var exclusions, dependencies strings.Builder
	for _, coordinate := range coordinates {
		if excluded, ok := strings.CutPrefix(coordinate, "!"); ok {
			group, artifact, _ := strings.Cut(excluded, ":")
			fmt.Fprintf(&exclusions, "<exclusion><groupId>%s</groupId><artifactId>%s</artifactId></exclusion>", group, artifact)
		}
	}
	for _, coordinate := range coordinates {
		if strings.HasPrefix(coordinate, "!") {
			continue
		}
		parts := strings.Split(coordinate, ":")
		if len(parts) != 3 && len(parts) != 4 {
			t.Fatalf("%q is not group:artifact:version", coordinate)
		}
		fmt.Fprintf(&dependencies, "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version>",
			parts[0], parts[1], parts[2])
		if len(parts) == 4 {
			fmt.Fprintf(&dependencies, "<classifier>%s</classifier>", parts[3])
		}
		fmt.Fprintf(&dependencies, "<exclusions>%s</exclusions></dependency>\n", exclusions.String())
	}
	return `<project><modelVersion>4.0.0</modelVersion>
<groupId>countersign</groupId><artifactId>enginetest</artifactId><version>0</version>
<dependencies>
` + dependencies.String() + "</dependencies></project>\n"
}

// CompileJava compiles source files, with every warning an error, and returns
// the classpath with their classes in front.
func CompileJava(t testing.TB, classpath string, sources ...string) string {
	t.Helper()
	classes := t.TempDir()
	// The two lints left out judge the libraries' jars, not our source.
	arguments := []string{"-J-XX:TieredStopAtLevel=1", "-Xlint:all,-path,-classfile", "-Werror", "-proc:none",
		"-encoding", "UTF-8", "-classpath", classpath, "-d", classes}
	Output(t, Command(t, "javac", append(arguments, sources...)...))
	logCompiled(t, sources)
	return classes + string(filepath.ListSeparator) + classpath
}

// logCompiled lets CI check that no Java source escapes the compiler's lint.
func logCompiled(t testing.TB, sources []string) {
	t.Helper()
	path := os.Getenv("ENGINETEST_JAVAC_LOG")
	if path == "" {
		return
	}
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	check(t, err)
	defer log.Close()
	for _, source := range sources {
		absolute, err := filepath.Abs(source)
		check(t, err)
		_, err = fmt.Fprintln(log, absolute)
		check(t, err)
	}
}

// Java prepares a JVM that is tuned for a short run. The arguments are any JVM
// options, then the main class, then its own.
func Java(t testing.TB, classpath string, arguments ...string) *exec.Cmd {
	t.Helper()
	options := []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData",
		"-Dfile.encoding=UTF-8", "-Djava.io.tmpdir=" + t.TempDir(), "-classpath", classpath}
	return Command(t, "java", append(options, arguments...)...)
}

// RunJava compiles and runs one source file, whose class is in no package, and
// returns its standard output.
func RunJava(t testing.TB, classpath, source string, arguments ...string) string {
	t.Helper()
	class := strings.TrimSuffix(filepath.Base(source), ".java")
	return Output(t, Java(t, CompileJava(t, classpath, source), append([]string{class}, arguments...)...))
}
