package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

// KafkaVersion is the Apache Kafka release that the suites run.
const KafkaVersion = "4.3.1"

const pom = `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>schemalog</groupId>
  <artifactId>test-broker</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_2.13</artifactId>
      <version>` + KafkaVersion + `</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>1.7.36</version>
    </dependency>
  </dependencies>
</project>`

// kafkaJars returns the folder of Kafka's jars in the user's cache, which Maven fills once.
var kafkaJars = sync.OnceValues(func() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "schemalog")
	jars := filepath.Join(cache, "kafka-"+KafkaVersion)
	if _, err := os.Stat(jars); err == nil {
		return jars, nil
	}
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	staging, err := os.MkdirTemp(cache, "download-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(staging)
	if err := os.WriteFile(filepath.Join(staging, "pom.xml"), []byte(pom), 0o600); err != nil {
		return "", err
	}
	maven := exec.Command("mvn", "--batch-mode", "--quiet", "dependency:copy-dependencies")
	maven.Dir = staging
	if output, err := maven.CombinedOutput(); err != nil {
		return "", fmt.Errorf("download Kafka with Maven: %w\n%s", err, output)
	}
	// The rename fails if another suite got there first, which is as good.
	_ = os.Rename(filepath.Join(staging, "target", "dependency"), jars)
	_, err = os.Stat(jars)
	return jars, err
})
