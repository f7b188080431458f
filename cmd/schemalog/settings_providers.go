package main

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// providerReference is Kafka's ${PROVIDER:[PATH:]KEY}.
var providerReference = regexp.MustCompile(`\$\{([^}:]+):(?:([^}:]*):)?([^}]*)\}`)

// resolveProviders puts in the secrets that config.providers point to.
func (s *settings) resolveProviders() {
	names, _ := s.take("config.providers")
	classes := map[string]string{}
	for _, name := range splitList(names) {
		classes[name], _ = s.take("config.providers." + strings.ToLower(name) + ".class")
	}
	for property, value := range s.values {
		s.values[property] = providerReference.ReplaceAllStringFunc(value, func(reference string) string {
			parts := providerReference.FindStringSubmatch(reference)
			class, declared := classes[parts[1]]
			if !declared {
				return reference
			}
			provided, err := provide(class, parts[2], parts[3])
			if err != nil {
				s.refuse(property, "%s: %v", reference, err)
			}
			return provided
		})
	}
}

func provide(class, path, key string) (string, error) {
	var value string
	var found bool
	switch strings.TrimPrefix(class, "org.apache.kafka.common.config.provider.") {
	case "EnvVarConfigProvider":
		value, found = os.LookupEnv(key)
	case "DirectoryConfigProvider":
		text, err := readText(filepath.Join(path, key))
		return strings.TrimSpace(text), err
	case "FileConfigProvider":
		values, err := readProperties(path)
		if err != nil {
			return "", err
		}
		value, found = values[strings.ToLower(key)]
	default:
		return "", errors.New("only Kafka's file, directory and variable providers work here; give the secret through a flag that ends in -file")
	}
	if !found {
		return "", errors.New("there is no such key")
	}
	return value, nil
}
