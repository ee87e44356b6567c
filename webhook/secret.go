package webhook

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"math"
	"strings"

	"latlng/internal/storage/record"
)

// Secrets follow the Standard Webhooks specification.
const (
	secretPrefix   = "whsec_"
	minSecretBytes = 24
	maxSecretBytes = 64
)

// NewSecret returns a random signing secret.
func NewSecret() string {
	key := make([]byte, sha256.Size)
	rand.Read(key)
	return secretPrefix + base64.StdEncoding.EncodeToString(key)
}

// A signingKey is a decoded secret, and the time until which it signs.
type signingKey struct {
	key   []byte
	until int64
}

// signingKeys decodes a hook's secret and those that it replaced, newest first.
func signingKeys(d *record.Delivery) (keys []signingKey, err error) {
	secrets := append([]record.Secret{{Value: d.Secret, Until: math.MaxInt64}, {Value: d.OldSecret, Until: d.OldSecretUntil}}, d.OlderSecrets...)
	for _, secret := range secrets {
		if d.Secret == "" || secret.Value == "" {
			continue
		}
		encoded, prefixed := strings.CutPrefix(secret.Value, secretPrefix)
		key, err := base64.StdEncoding.DecodeString(encoded)
		if !prefixed || err != nil || len(key) < minSecretBytes || len(key) > maxSecretBytes {
			return nil, invalid("secret", "it must be %s followed by %d to %d bytes in base64", secretPrefix, minSecretBytes, maxSecretBytes)
		}
		keys = append(keys, signingKey{key, secret.Until})
	}
	return keys, nil
}
