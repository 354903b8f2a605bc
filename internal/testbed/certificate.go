package testbed

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Certificate is one for 127.0.0.1 that is its own authority, as PEM text and in files.
type Certificate struct{ Cert, Key, CertFile, KeyFile string }

// NewCertificate makes one that serves both servers and clients.
func NewCertificate(t testing.TB) Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "gamay"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour), IsCA: true, BasicConstraintsValid: true,
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	Must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	Must(t, err)
	save := func(kind string, content []byte) (text, path string) {
		encoded, path := pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}), filepath.Join(t.TempDir(), "file.pem")
		Must(t, os.WriteFile(path, encoded, 0o600))
		return string(encoded), path
	}
	var c Certificate
	c.Cert, c.CertFile = save("CERTIFICATE", signed)
	c.Key, c.KeyFile = save("PRIVATE KEY", private)
	return c
}
