package oauth

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"time"
)

// token is a bearer token, with its expiry if it is a JWT that has one.
type token struct {
	text    string
	expires time.Time
}

// parseToken never quotes the text, which may be a secret even if it is no token.
func parseToken(text string) (token, error) {
	text = strings.TrimPrefix(strings.TrimSpace(text), "Bearer ")
	// jq prints null for a field that an error's answer lacks.
	if text == "" || text == "null" {
		return token{}, errors.New("it is empty")
	}
	if !regexp.MustCompile(`^[!#-~]+$`).MatchString(text) {
		return token{}, errors.New("it must be one word of ASCII, with no quotes or JSON around it")
	}
	return token{text, expiry(text)}, nil
}

// expiry checks no signature: that is the broker's job.
func expiry(text string) time.Time {
	parts := strings.Split(text, ".")
	if len(parts) != 3 {
		return time.Time{}
	}
	var claims struct {
		Exp float64 `json:"exp"`
	}
	payload, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "="))
	if err != nil || json.Unmarshal(payload, &claims) != nil || claims.Exp <= 0 {
		return time.Time{}
	}
	const farFuture = 1 << 40 // seconds, whose milliseconds still fit
	return time.UnixMilli(int64(min(claims.Exp, farFuture) * 1000))
}
