package node

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
)

// loadTLS returns a configuration that trusts the authority in one PEM file, or else the system's,
// and presents the certificate in two more, if they are given. The flags start with prefix.
func loadTLS(prefix, ca, cert, key string) (*tls.Config, error) {
	config := &tls.Config{}
	if ca != "" {
		pem, err := os.ReadFile(ca)
		if err != nil {
			return nil, fmt.Errorf("--%s-ca: %w", prefix, err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--%s-ca: %s holds no certificate in PEM", prefix, ca)
		}
	}
	if cert != "" || key != "" {
		pair, err := tls.LoadX509KeyPair(cert, key)
		if err != nil {
			return nil, fmt.Errorf("--%s-cert and --%[1]s-key: %w", prefix, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// secure makes the node answer only over TLS, if a certificate is given.
func (n *Node) secure(prefix, cert, key string) error {
	if cert+key == "" {
		return nil
	}
	config, err := loadTLS(prefix, "", cert, key)
	if err == nil {
		n.listener, n.TLS = tls.NewListener(n.listener, config), true
	}
	return err
}
