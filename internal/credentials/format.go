package credentials

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"encoding/json"
	"errors"
	"fmt"
)

const (
	magic   = "TGCRED"
	version = 1
	keySize = 32
)

var errDamaged = errors.New("it is damaged, or its key is not the one that it was written with")

func newCipher(key []byte) (cipher.AEAD, error) {
	if len(key) != keySize {
		return nil, fmt.Errorf("its key has %d bytes, not %d", len(key), keySize)
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func seal(key []byte, all []Credential) ([]byte, error) {
	aead, err := newCipher(key)
	if err != nil {
		return nil, err
	}
	plain, err := json.Marshal(all)
	if err != nil {
		return nil, err
	}
	header := append([]byte(magic), version)
	return aead.Seal(bytes.Clone(header), nil, plain, header), nil
}

func unseal(key, file []byte) ([]Credential, error) {
	const headerSize = len(magic) + 1
	if len(file) < headerSize || !bytes.HasPrefix(file, []byte(magic)) {
		return nil, errors.New("it is not a credential store of Trailgate")
	}
	if found := file[len(magic)]; found != version {
		return nil, fmt.Errorf("it has version %d, which another release of Trailgate wrote", found)
	}
	aead, err := newCipher(key)
	if err != nil {
		return nil, err
	}
	plain, err := aead.Open(nil, nil, file[headerSize:], file[:headerSize])
	if err != nil {
		return nil, errDamaged
	}
	var all []Credential
	if json.Unmarshal(plain, &all) != nil {
		return nil, errDamaged
	}
	return all, nil
}
