package params

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadText reads a file that a user typed, in UTF-8 or, with a byte order mark, UTF-16. Lines end in \n alone, and a
// byte that is not UTF-8 becomes U+FFFD.
func ReadText(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return "", fmt.Errorf("read %s: %w", path, err)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), nil
}

// ReadMasked reads a parameter or properties file, valid or not, with its passwords hidden.
func ReadMasked(home, path string) (string, error) {
	text, err := ReadText(path)
	if err != nil {
		return "", err
	}
	// Only expansion shows that the argument of a macro, or the value of a variable, is a password.
	s := read(extractFile, home, path, text, "").scanner
	if strings.HasSuffix(strings.ToLower(path), ".prm") {
		return s.masked(), nil
	}
	// A properties file can have any name.
	return ParseProperties(path, s.masked()).Echo, nil
}

const notUTF8 = "a byte here is not UTF-8 text; save the file as UTF-8"
