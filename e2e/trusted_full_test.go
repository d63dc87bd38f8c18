//go:build full

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

const mintedToken = "pypi-minted-for-fifteen-minutes"

// trust stands in for the parties of trusted publishing: GitHub's identity service, an index, and Sigstore's authority and log.
type trust struct {
	t   *testing.T
	url string
	// key signs all that Sigstore would.
	key *ecdsa.PrivateKey

	mu       sync.Mutex
	unknown  bool
	identity map[string]string
	// uploads has each file's name, and what its attestation says.
	uploads []string
}

func newTrust(t *testing.T) *trust {
	x := &trust{t: t, identity: map[string]string{}}
	x.key, _ = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	mux := http.NewServeMux()
	for pattern, answer := range map[string]func(*http.Request) (int, any){
		"GET /identity":            x.identify,
		"GET /_/oidc/audience":     func(*http.Request) (int, any) { return 200, map[string]string{"audience": "lab-index"} },
		"POST /_/oidc/mint-token":  x.mint,
		"POST /legacy/":            x.upload,
		"POST /api/v2/signingCert": x.certify,
		"POST /api/v1/log/entries": x.log,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			x.mu.Lock()
			defer x.mu.Unlock()
			status, body := answer(r)
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(body)
		})
	}
	pair, err := tls.LoadX509KeyPair(lab+"/keys/server.crt", lab+"/keys/server.key")
	expect.NoError(t, err)
	listener, err := net.Listen("tcp", hub+":0")
	expect.NoError(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: mux}, TLS: &tls.Config{Certificates: []tls.Certificate{pair}}}
	server.StartTLS()
	t.Cleanup(server.Close)
	x.url = server.URL
	return x
}

// open gives a project the job's identity, and gives the lane's settings that lead to this Sigstore.
func (x *trust) open(p *project) (shellInit string) {
	p.secret("ACTIONS_ID_TOKEN_REQUEST_URL", x.url+"/identity?api-version=2")
	p.secret("ACTIONS_ID_TOKEN_REQUEST_TOKEN", password)
	const since = `"validFor": {"start": "2020-01-01T00:00:00Z"}`
	service := fmt.Sprintf(`[{"url": %q, "majorApiVersion": 1, "operator": "lab", %s}]`, x.url, since)
	log := fmt.Sprintf(`[{"baseUrl": %q, "hashAlgorithm": "SHA2_256", "logId": {"keyId": %q}, "publicKey": {"rawBytes": %q, "keyDetails": "PKIX_ECDSA_P256_SHA_256", %s}}]`,
		x.url, base64.StdEncoding.EncodeToString(x.keyID()), base64.StdEncoding.EncodeToString(x.publicKey()), since)
	config := fmt.Sprintf(`{"mediaType": "application/vnd.dev.sigstore.clienttrustconfig.v0.1+json",
"trustedRoot": {"mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1", "tlogs": %s, "ctlogs": %[1]s, "certificateAuthorities": [], "timestampAuthorities": []},
"signingConfig": {"mediaType": "application/vnd.dev.sigstore.signingconfig.v0.2+json", "caUrls": %s, "rekorTlogUrls": %[2]s, "oidcUrls": [], "tsaUrls": []}}`, log, service)
	return fmt.Sprintf("shell-init = %q\n", "export SIGSTORE_TRUST_CONFIG=/tmp/trust.json; echo '"+config+"' >/tmp/trust.json")
}

func (x *trust) publicKey() []byte {
	der, _ := x509.MarshalPKIXPublicKey(x.key.Public())
	return der
}

func (x *trust) keyID() []byte { return hashOf(x.publicKey()) }

func hashOf(data []byte) []byte {
	sum := sha256.Sum256(data)
	return sum[:]
}

func (x *trust) identify(r *http.Request) (int, any) {
	if !strings.EqualFold(r.Header.Get("Authorization"), "bearer "+password) {
		return http.StatusUnauthorized, nil
	}
	audience, encode := r.URL.Query().Get("audience"), base64.RawURLEncoding.EncodeToString
	claims, _ := json.Marshal(map[string]any{"iss": x.url, "sub": "repo:team/kern", "aud": audience, "jti": unique(), "iat": time.Now().Unix() - 1, "exp": time.Now().Unix() + 300})
	token := encode([]byte(`{"alg":"RS256"}`)) + "." + encode(claims) + ".c2lnbmVk"
	x.identity[token] = audience
	return http.StatusOK, map[string]string{"value": token}
}

// mint takes each identity token once, and only one that is meant for the index.
func (x *trust) mint(r *http.Request) (int, any) {
	var request struct{ Token string }
	_ = json.NewDecoder(r.Body).Decode(&request)
	defer delete(x.identity, request.Token)
	if x.unknown || x.identity[request.Token] != "lab-index" {
		return http.StatusUnprocessableEntity, map[string]any{"errors": []any{map[string]string{"code": "invalid-publisher", "description": "valid token, but no corresponding publisher"}}}
	}
	return http.StatusOK, map[string]any{"success": true, "token": mintedToken, "expires": time.Now().Unix() + 900}
}

func (x *trust) upload(r *http.Request) (int, any) {
	if user, given, _ := r.BasicAuth(); user != "__token__" || given != mintedToken {
		return http.StatusForbidden, nil
	}
	file, header, err := r.FormFile("content")
	if err != nil {
		return http.StatusBadRequest, nil
	}
	content, _ := io.ReadAll(file)
	x.uploads = append(x.uploads, header.Filename+": "+attested(r.FormValue("attestations"), header.Filename, content))
	return http.StatusOK, nil
}

// attested checks the signature and the subject, as PEP 740 asks of an index.
func attested(field, name string, content []byte) string {
	var list []struct {
		Material struct{ Certificate []byte } `json:"verification_material"`
		Envelope struct{ Statement, Signature []byte }
	}
	if json.Unmarshal([]byte(field), &list) != nil || len(list) != 1 {
		return "no attestation"
	}
	const kind = "application/vnd.in-toto+json"
	e := list[0].Envelope
	certificate, err := x509.ParseCertificate(list[0].Material.Certificate)
	if err == nil {
		err = certificate.CheckSignature(x509.ECDSAWithSHA256, fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(kind), kind, len(e.Statement), e.Statement), e.Signature)
	}
	for _, part := range []string{name, fmt.Sprintf("%x", hashOf(content)), "attestations/publish/v1"} {
		if err != nil || !strings.Contains(string(e.Statement), part) {
			return fmt.Sprint("a bad attestation: ", err)
		}
	}
	return "attested"
}

// certify gives a certificate that holds a log's promise, which the client checks (RFC 6962).
func (x *trust) certify(r *http.Request) (int, any) {
	var request struct{ CertificateSigningRequest []byte }
	_ = json.NewDecoder(r.Body).Decode(&request)
	block, _ := pem.Decode(request.CertificateSigningRequest)
	wanted, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil || x.identity[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")] != "sigstore" {
		return http.StatusUnauthorized, nil
	}
	now := time.Now()
	root := &x509.Certificate{Subject: pkix.Name{CommonName: "lab"}, NotAfter: now.Add(time.Hour), NotBefore: now.Add(-time.Minute), IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	issue := func(template *x509.Certificate, key any) *x509.Certificate {
		der, _ := x509.CreateCertificate(rand.Reader, template, root, key, x.key)
		issued, _ := x509.ParseCertificate(der)
		return issued
	}
	leaf := &x509.Certificate{
		NotBefore: root.NotBefore, NotAfter: root.NotAfter, EmailAddresses: []string{"job@example.com"},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageCodeSigning},
	}
	draft := issue(leaf, wanted.PublicKey)
	sized := func(width int, data ...[]byte) []byte {
		all := slices.Concat(data...)
		return append(binary.BigEndian.AppendUint32(nil, uint32(len(all)))[4-width:], all...)
	}
	stamp := binary.BigEndian.AppendUint64(nil, uint64(now.Unix())*1000)
	signature, _ := ecdsa.SignASN1(rand.Reader, x.key, hashOf(slices.Concat([]byte{0, 0}, stamp, []byte{0, 1}, x.keyID(), sized(3, draft.RawTBSCertificate), sized(2))))
	promise, _ := asn1.Marshal(sized(2, sized(2, []byte{0}, x.keyID(), stamp, sized(2), []byte{4, 3}, sized(2, signature))))
	leaf.SerialNumber, leaf.ExtraExtensions = draft.SerialNumber, []pkix.Extension{{Id: asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 11129, 2, 4, 2}, Value: promise}}

	var chain []string
	for _, c := range []*x509.Certificate{issue(leaf, wanted.PublicKey), issue(root, x.key.Public())} {
		chain = append(chain, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw})))
	}
	return http.StatusOK, map[string]any{"signedCertificateEmbeddedSct": map[string]any{"chain": map[string]any{"certificates": chain}}}
}

func (x *trust) log(r *http.Request) (int, any) {
	entry, _ := io.ReadAll(r.Body)
	proof := map[string]any{"logIndex": 0, "treeSize": 1, "hashes": []string{}, "rootHash": fmt.Sprintf("%x", hashOf(entry)), "checkpoint": "lab"}
	return http.StatusCreated, map[string]any{"entry": map[string]any{
		"body": entry, "logIndex": 0, "logID": fmt.Sprintf("%x", x.keyID()), "integratedTime": time.Now().Unix(),
		"verification": map[string]any{"signedEntryTimestamp": x.keyID(), "inclusionProof": proof},
	}}
}

func TestTrustedPublishingWithAttestations(t *testing.T) {
	shareLab(t)
	x := newTrust(t)
	target := fmt.Sprintf("[publish.pypi]\ntype = 'pypi'\nurl = '%s/legacy/'\ntrusted = true\ntakes = 'releases'\nmanylinux = 'manylinux_2_28'\n", x.url)
	p := sample(t, py311+target)
	expect.Contains(t, p.run(record.Error, "release", "--publish").read("summary.md"), "id-token: write")

	p.configure(py311 + x.open(p) + target)
	x.unknown = true
	refused := p.run(record.Error, "release", "--publish")
	expect.Contains(t, refused.read("summary.md"), "does not trust this job", "no corresponding publisher")
	expect.Equal(t, "compiled", refused.compiled(), false)

	x.unknown = false
	r := p.run(record.Passed, "release", "--publish")
	expect.List(t, x.uploads, "sample_ext-1.1.1-cp311-cp311-manylinux_2_28_x86_64.whl: attested", "sample_ext-1.1.1.tar.gz: attested")
	r.keepsSecret(mintedToken)
	r.keepsSecret(password)
}
