package postgres

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
)

const (
	// binVariable names the only folder to look in for initdb and postgres.
	binVariable = "COUNTERSIGN_POSTGRES_BIN"
	oldestMajor = 13

	installAdvice = `install the server ("apt-get install postgresql", "dnf install postgresql-server", ` +
		`"brew install postgresql@17" or "conda install -c conda-forge postgresql"), ` +
		`set ` + binVariable + ` to the folder that holds initdb, or pass --database-url`
)

// packagedFolders are where packages put the server without adding it to PATH.
var packagedFolders = []string{
	"/usr/lib/postgresql/*/bin", // Debian, Ubuntu
	"/usr/pgsql-*/bin",          // postgresql.org's RPMs
	"/usr/lib/postgresql*/bin",  // SUSE
	"/usr/libexec/postgresql*",  // Alpine
	"/usr/bin",                  // Fedora, Arch
	"/usr/local/pgsql/bin",      // built from source
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
}

var versionPattern = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// installation is one set of server binaries.
type installation struct {
	bin   string
	major int
}

func (i installation) program(name string) string {
	return filepath.Join(i.bin, name)
}

// findInstallation returns the binaries of the given major version, or the
// newest when major is 0.
func findInstallation(ctx context.Context, major int) (installation, error) {
	var newest installation
	for _, folder := range candidateFolders() {
		found, ok := inspect(ctx, folder)
		if !ok {
			continue
		}
		if found.major == major {
			return found, nil
		}
		if found.major > newest.major {
			newest = found
		}
	}
	switch {
	case ctx.Err() != nil:
		return installation{}, ctx.Err()
	case newest.major == 0 && os.Getenv(binVariable) != "":
		return installation{}, fmt.Errorf("%w in %s: %s", errNotInstalled, os.Getenv(binVariable), installAdvice)
	case newest.major == 0:
		return installation{}, fmt.Errorf("%w: %s", errNotInstalled, installAdvice)
	case major != 0:
		return installation{}, fmt.Errorf("the data was written by PostgreSQL %d, but %s holds PostgreSQL %d: "+
			"install PostgreSQL %[1]d or convert the data with pg_upgrade; nothing was changed", major, newest.bin, newest.major)
	case newest.major < oldestMajor:
		return installation{}, fmt.Errorf("%s holds PostgreSQL %d, and %d or later is needed: %s",
			newest.bin, newest.major, oldestMajor, installAdvice)
	}
	return newest, nil
}

func candidateFolders() []string {
	if folder := os.Getenv(binVariable); folder != "" {
		return []string{folder}
	}
	var folders []string
	for _, pattern := range packagedFolders {
		matches, _ := filepath.Glob(pattern) // Only a malformed pattern fails.
		folders = append(folders, matches...)
	}
	if initdb, err := exec.LookPath("initdb"); err == nil {
		folders = append(folders, filepath.Dir(initdb))
	}
	if prefix := os.Getenv("CONDA_PREFIX"); prefix != "" {
		folders = append(folders, filepath.Join(prefix, "bin"))
	}
	return folders
}

func inspect(ctx context.Context, folder string) (installation, bool) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return installation{}, false
	}
	found := installation{bin: folder}
	if _, err := os.Stat(found.program("initdb")); err != nil {
		return installation{}, false
	}
	output, err := exec.CommandContext(ctx, found.program("postgres"), "--version").Output()
	match := versionPattern.FindSubmatch(output)
	if err != nil || match == nil {
		return installation{}, false
	}
	found.major, err = strconv.Atoi(string(match[1]))
	return found, err == nil
}
