package version

import "testing"

func TestSatisfies(t *testing.T) {
	for specifier, want := range map[string]bool{
		"": true, ">=2.6": true, ">= 2.6, < 2.11": true, "==2.10.*": true, "~=2.9": true, "==2.10": true,
		"==2.1.*": false, "~=2.9.0": false, "!=2.10.0": false, ">2.10": false, "new": false,
	} {
		if got := Satisfies("2.10.0", specifier); got != want {
			t.Errorf("2.10.0 satisfies %q: got %t", specifier, got)
		}
	}
}

func TestVariantLeadsTheLocalPart(t *testing.T) {
	for _, c := range []struct{ version, variant, want string }{
		{"1.2.dev1+g1a2b3c4", "rocm7.2", "1.2.dev1+rocm7.2.g1a2b3c4"},
		{"1.2.dev1+g1a2b3c4.dirty", "ROCm-7.02", "1.2.dev1+rocm.7.2.g1a2b3c4.dirty"},
		{"1.2.dev1", "cu128", "1.2.dev1+cu128"},
		{"1.2.dev1+g1a2b3c4", "", "1.2.dev1+g1a2b3c4"},
		{"1.2.dev1", "cu/128", ""},
		{"1.2.dev1", "a+b", ""},
	} {
		if got, err := WithVariant(c.version, c.variant); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("WithVariant(%q, %q) = %q, %v; want %q", c.version, c.variant, got, err, c.want)
		}
	}
}

func TestPublicDropsTheLocalPart(t *testing.T) {
	for _, version := range []string{"1.2.dev1+cu128.g1a2b3c4", "1.2.dev1"} {
		if got := Public(version); got != "1.2.dev1" {
			t.Errorf("Public(%q) = %q", version, got)
		}
	}
}

func TestEqualIgnoresSpelling(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{"1.2", "v1.2.0", true},
		{"1.2rc1+A_01", "1.2.0-c.1+a.1", true},
		{"1.2+g0882121", "1.2+g882121", false},
		{"1.2+g1a2b3c4", "1.2", false},
		{"1.2.dev0", "1.2", false},
		{"1.2.1", "1.2", false},
		{"latest", "latest", false},
	} {
		if Equal(c.a, c.b) != c.want || Equal(c.b, c.a) != c.want {
			t.Errorf("Equal(%q, %q) is not %v", c.a, c.b, c.want)
		}
	}
}

func TestRequiresPython(t *testing.T) {
	for _, c := range []struct {
		specifier, python string
		want              bool
	}{
		{"", "3.10", true},
		{">=3.9", "3.10", true},
		{">=3.10.2", "3.10", true},
		{">=3.11", "3.10", false},
		{">= 3.8, < 3.12", "3.12", false},
		{"<=3.12", "3.12", true},
		{">=3.10.2,<3.10.5", "3.10", true},
		{"~=3.10", "3.12", true},
		{"~=3.10.0", "3.12", false},
		{"==3.1.*", "3.10", false},
		{">=3.8,!=3.10.*", "3.10", false},
	} {
		if got, err := Allows(c.specifier, c.python); got != c.want || err != nil {
			t.Errorf("Allows(%q, %q) = %v, %v", c.specifier, c.python, got, err)
		}
	}
	for specifier, python := range map[string]string{"^3.10": "3.10", ">=3.10": "newest"} {
		if _, err := Allows(specifier, python); err == nil {
			t.Errorf("Allows(%q, %q) gave no error", specifier, python)
		}
	}
}
