package statetables

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Config says where the engines find things. The zero value points at a developer's own machine.
type Config struct {
	// Kafka is the list of bootstrap servers.
	Kafka string
	// Registry is the URL at which a job looks up schema IDs by the Confluent protocol.
	Registry string
	// Warehouse is the root of the Paimon catalog.
	Warehouse string
	// TopicPrefix goes before the name of every topic and consumer group.
	TopicPrefix string
	// SourceOptions are added to every Kafka source, CatalogOptions to the
	// Paimon catalog, and FlinkSettings to the SET statements of every job.
	SourceOptions, CatalogOptions, FlinkSettings map[string]string
}

func (c Config) withDefaults() Config {
	c.Kafka = cmp.Or(c.Kafka, "localhost:9092")
	c.Registry = cmp.Or(c.Registry, "http://localhost:8081")
	c.Warehouse = cmp.Or(c.Warehouse, "file:///tmp/countersign/warehouse")
	return c
}

var (
	secretName   = regexp.MustCompile(`(?i)(password|secret|token|jaas\.config|user[.-]info|(access|account|private|keystore)[._-]?key)([._-]?key)?$|\.account\.key\.`)
	inlineSecret = regexp.MustCompile(`(?i)://[^/@]*:[^/@]+@|(password|secret|token)\s*=\s*["']?[^"'\s;&]`)
	placeholder  = regexp.MustCompile(`\$\{[^}]+\}`)
	prefixChars  = regexp.MustCompile(`^[A-Za-z0-9._-]*$`)
)

// Validate refuses a Config that would put a secret into SQL, which every principal may read.
// Where one is needed, a placeholder such as ${TOKEN} stands for it until the job is submitted.
func (c Config) Validate() error {
	if !prefixChars.MatchString(c.TopicPrefix) {
		return fmt.Errorf("the topic prefix %q may hold only letters, digits, '.', '_' and '-'", c.TopicPrefix)
	}
	addresses := map[string]string{"Kafka servers": c.Kafka, "registry URL": c.Registry, "warehouse": c.Warehouse}
	for _, options := range []map[string]string{addresses, c.SourceOptions, c.CatalogOptions, c.FlinkSettings} {
		for _, name := range slices.Sorted(maps.Keys(options)) {
			value := options[name]
			if strings.ContainsFunc(name+value, unicode.IsControl) {
				return fmt.Errorf("the setting %q has a line break or another control character: write it on one line", name)
			}
			if holdsSecret(name, value) {
				return fmt.Errorf("the setting %q would write a secret into SQL: put a placeholder such as ${NAME} in its place, and fill that in when you submit the job", name)
			}
		}
	}
	return nil
}

func holdsSecret(name, value string) bool {
	rest := placeholder.ReplaceAllString(value, "")
	return secretName.MatchString(name) && value != "" && rest == value || inlineSecret.MatchString(rest)
}

func (c Config) catalogOptions() map[string]string {
	options := map[string]string{"warehouse": c.Warehouse}
	maps.Copy(options, c.CatalogOptions)
	return options
}

// openCatalog may be run again in a session that has already run it.
func (c Config) openCatalog() []string {
	options := c.catalogOptions()
	options["type"] = "paimon"
	return []string{
		"CREATE CATALOG IF NOT EXISTS " + identifier(catalogName) + " WITH " + optionList(options),
		"CREATE DATABASE IF NOT EXISTS " + identifier(catalogName) + "." + identifier(Database),
	}
}
