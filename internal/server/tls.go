package server

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"
)

// TLSConfig names two PEM files. Without them the server speaks plain HTTP.
type TLSConfig struct{ CertFile, KeyFile string }

// certificate reads its files again when they change, so that a renewal needs no restart.
type certificate struct {
	TLSConfig
	log *slog.Logger

	mutex   sync.Mutex
	changed [2]time.Time
	present *tls.Certificate
}

func (c TLSConfig) open(log *slog.Logger) (*tls.Config, error) {
	if c.CertFile == "" && c.KeyFile == "" {
		return nil, nil
	}
	if c.CertFile == "" || c.KeyFile == "" {
		return nil, errors.New("TLS needs both --tls-cert and --tls-key")
	}
	own := &certificate{TLSConfig: c, log: log}
	if _, err := own.get(nil); err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key must name a certificate and its key, in PEM: %w", err)
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: own.get}, nil
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	var changed [2]time.Time
	for i, file := range []string{c.CertFile, c.KeyFile} {
		if info, err := os.Stat(file); err == nil {
			changed[i] = info.ModTime()
		}
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.present != nil && changed == c.changed {
		return c.present, nil
	}
	c.changed = changed
	switch loaded, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile); {
	case err == nil:
		c.present = &loaded
	case c.present == nil:
		return nil, err
	default:
		c.log.Warn("the TLS files have changed and cannot be used, so the last certificate stays", "error", err)
	}
	return c.present, nil
}
