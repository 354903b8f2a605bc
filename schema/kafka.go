package schema

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/errcode"
)

// Hidden is shown in place of a secret.
const Hidden = "********"

// Secret is text that prints as Hidden.
type Secret string

func (Secret) String() string { return Hidden }

// IsSecret reports whether the option's value must never be shown.
func (o Option) IsSecret() bool { return o.Name == "kafka_password" || o.Name == "kafka_tls_key" }

// The SASL mechanisms.
const (
	Plain       = "PLAIN"
	ScramSHA256 = "SCRAM-SHA-256"
	ScramSHA512 = "SCRAM-SHA-512"
)

// KafkaLogin is how a table's consumers and Kafka know each other.
type KafkaLogin struct {
	TLS      bool
	CA, Cert string // PEM
	Key      Secret

	SASL, Username string
	Password       Secret
}

// ShardOf returns the shard that consumes a partition.
func (t *Table) ShardOf(partition int32) int { return int(partition) % t.Shards }

// checkKafka holds the rules that span Kafka's options.
func (t *Table) checkKafka() error {
	login := &t.KafkaLogin
	i := slices.IndexFunc(t.Options, func(o Option) bool { return strings.HasPrefix(o.Name, "kafka_") })
	switch {
	case (t.KafkaTopic == "") != (len(t.KafkaBrokers) == 0):
		return errors.New("kafka_topic and kafka_brokers go together")
	case t.KafkaTopic == "" && i >= 0:
		return fmt.Errorf("%s needs a kafka_topic", t.Options[i].Name)
	case (login.SASL == "") != (login.Username == "") || (login.SASL == "") != (login.Password == ""):
		return errors.New("kafka_sasl, kafka_username and kafka_password go together")
	case (login.Cert == "") != (login.Key == ""):
		return errors.New("kafka_tls_cert and kafka_tls_key go together")
	case !login.TLS && (login.CA != "" || login.Cert != ""):
		return errors.New("a certificate for Kafka needs kafka_tls = true")
	}
	_, err := login.TLSConfig()
	return err
}

// TLSConfig returns nil for plain text.
func (l *KafkaLogin) TLSConfig() (*tls.Config, error) {
	if !l.TLS {
		return nil, nil
	}
	config := &tls.Config{}
	if l.CA != "" {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(l.CA)) {
			return nil, errors.New("kafka_tls_ca takes the text of a PEM file, from -----BEGIN CERTIFICATE----- on")
		}
	}
	if l.Cert != "" {
		pair, err := tls.X509KeyPair([]byte(l.Cert), []byte(l.Key))
		if err != nil {
			return nil, fmt.Errorf("kafka_tls_cert and kafka_tls_key take the text of PEM files: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func parseMechanism(text string) (string, error) {
	if name := strings.ToUpper(text); name == Plain || name == ScramSHA256 || name == ScramSHA512 {
		return name, nil
	}
	return "", fmt.Errorf("%s is not '%s', '%s' or '%s'", errcode.Quote(text), Plain, ScramSHA256, ScramSHA512)
}

var topicPattern = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

func parseTopic(text string) (string, error) {
	if !topicPattern.MatchString(text) {
		return "", fmt.Errorf("%s is not a Kafka topic name", errcode.Quote(text))
	}
	return text, nil
}

func parseAddresses(text string) ([]string, error) {
	addresses := strings.Split(text, ",")
	for i, a := range addresses {
		addresses[i] = strings.TrimSpace(a)
		_, port, err := net.SplitHostPort(addresses[i])
		if err == nil {
			_, err = strconv.ParseUint(port, 10, 16)
		}
		if err != nil {
			return nil, fmt.Errorf("%s is not a host:port", errcode.Quote(a))
		}
	}
	return addresses, nil
}
