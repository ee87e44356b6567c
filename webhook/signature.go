package webhook

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"strings"
)

// Secrets and signatures follow the Standard Webhooks specification.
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

// signingKey decodes a secret. No secret gives no key.
func signingKey(secret string) ([]byte, error) {
	if secret == "" {
		return nil, nil
	}
	encoded, prefixed := strings.CutPrefix(secret, secretPrefix)
	key, err := base64.StdEncoding.DecodeString(encoded)
	if !prefixed || err != nil || len(key) < minSecretBytes || len(key) > maxSecretBytes {
		return nil, invalid("secret", "it must be %s followed by %d to %d bytes in base64", secretPrefix, minSecretBytes, maxSecretBytes)
	}
	return key, nil
}

// appendSignature appends one entry of the webhook-signature header.
func appendSignature(dst, key, id, timestamp, body []byte) []byte {
	mac := hmac.New(sha256.New, key)
	for _, part := range [][]byte{id, {'.'}, timestamp, {'.'}, body} {
		mac.Write(part)
	}
	return base64.StdEncoding.AppendEncode(append(dst, "v1,"...), mac.Sum(nil))
}
