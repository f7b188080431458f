// Package kafkaconf turns broker addresses, TLS and SASL settings into
// franz-go client options, for every command that talks to Kafka.
//
// It reads the files that the settings name, but opens no connection. Its
// errors never hold a secret.
package kafkaconf

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Config says how to reach a Kafka cluster.
type Config struct {
	// Brokers are HOST:PORT addresses. The port defaults to 9092.
	Brokers []string
	TLS     TLS
	SASL    SASL
}

// Options checks the configuration and returns it as client options.
func (c Config) Options() ([]kgo.Opt, error) {
	seeds, err := seedAddresses(c.Brokers)
	if err != nil {
		return nil, err
	}
	// Client metrics (KIP-714) are off: nobody asked for them to leave the process.
	opts := []kgo.Opt{kgo.SeedBrokers(seeds...), kgo.DisableClientMetrics()}
	if c.TLS.inUse() {
		config, err := c.TLS.clientConfig()
		if err != nil {
			return nil, fmt.Errorf("TLS to Kafka: %w", err)
		}
		opts = append(opts, kgo.DialTLSConfig(config))
	}
	mechanism, err := c.SASL.mechanism()
	if err != nil {
		return nil, fmt.Errorf("SASL to Kafka: %w", err)
	}
	if mechanism != nil {
		opts = append(opts, kgo.SASL(mechanism))
	}
	return opts, nil
}

func seedAddresses(brokers []string) ([]string, error) {
	var seeds []string
	for _, broker := range brokers {
		broker = strings.TrimSpace(broker)
		if broker == "" {
			continue
		}
		if strings.ContainsAny(broker, "/@") {
			// Not quoted: what precedes an @ may be a password.
			return nil, errors.New("a broker address is a URL: write it as HOST:PORT, and give TLS and SASL in their own settings")
		}
		if !validAddress(broker) {
			return nil, fmt.Errorf("broker address %q is not HOST:PORT", broker)
		}
		seeds = append(seeds, broker)
	}
	if len(seeds) == 0 {
		return nil, errors.New("no broker address is given")
	}
	return seeds, nil
}

func validAddress(address string) bool {
	if strings.ContainsAny(address, " \t,;") {
		return false
	}
	if !strings.Contains(address, ":") {
		return true
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil || host == "" {
		return false
	}
	number, err := strconv.ParseUint(port, 10, 16)
	return err == nil && number > 0
}
