package yarn

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/allot/schemas"
)

// capacityRule is a mapping rule of the capacity scheduler, from either of its formats.
type capacityRule struct {
	setting
	// label tells it from the other rules of its setting.
	label string
	// who has a user or a group, or neither if the rule goes by an app's name.
	who schemas.Mapping
	// target is a path with YARN's variables. A rule that rejects, or sets the default queue, has none.
	target     string
	newDefault string
	create     bool
	// fallback is what YARN does if the target is no leaf.
	fallback string
}

// YARN's fallbacks, and its variables that allot lacks.
const (
	fallbackSkip    = "skip"
	fallbackDefault = "placeDefault"
	fallbackReject  = "reject"
	varDefault      = "%default"
	varApplication  = "%application"
)

func everyone() schemas.Mapping { return schemas.Mapping{User: schemas.Everyone} }

func (f *capacityFile) readRules() []capacityRule {
	format := f.get("mapping-rule-format")
	switch format.text() {
	case "", "legacy":
		return f.readLegacyRules(f.get("queue-mappings"))
	case "json":
		return f.readJSONRules(f.get("mapping-rule-json"))
	}
	f.refuse(format, "must be legacy or json, not %.64q", format.text())
	return nil
}

func (f *capacityFile) readLegacyRules(s setting) (rules []capacityRule) {
	for _, text := range commaList(s.value) {
		parts := strings.Split(text, ":")
		for i := range parts {
			parts[i] = strings.TrimSpace(parts[i])
		}
		if len(parts) != 3 || parts[0] != "u" && parts[0] != "g" || slices.Contains(parts, "") {
			f.refusePart(s, "%.64q is not of the form u:user:queue or g:group:queue", text)
			continue
		}
		rule := capacityRule{setting: s, label: text, target: parts[2], create: true, fallback: fallbackDefault}
		switch {
		case parts[1] == schemas.Everyone:
			f.note(s, "%.64s: matches nobody, in YARN too; everyone is written u:%%user", text)
			continue
		case parts[0] == "g":
			rule.who.Group = parts[1]
		case parts[1] == schemas.VarUser:
			rule.who = everyone()
		default:
			rule.who.User = parts[1]
		}
		rules = append(rules, rule)
	}
	return rules
}

type jsonRule struct {
	Type            string `json:"type"`
	Matches         string `json:"matches"`
	Policy          string `json:"policy"`
	ParentQueue     string `json:"parentQueue"`
	CustomPlacement string `json:"customPlacement"`
	Value           string `json:"value"`
	FallbackResult  string `json:"fallbackResult"`
	// Create is true or false, with or without quotes.
	Create any `json:"create"`
}

func (f *capacityFile) readJSONRules(s setting) (rules []capacityRule) {
	if !s.written() {
		if other := f.get("mapping-rule-json-file"); other.written() {
			f.refuse(other, "no other file is opened: put its text into mapping-rule-json")
		}
		return nil
	}
	var file struct {
		Rules []jsonRule `json:"rules"`
	}
	if err := json.Unmarshal([]byte(s.value), &file, jsontext.AllowDuplicateNames(true)); err != nil {
		f.refuse(s, "unreadable rules: %v", err)
		return nil
	}
	for i, written := range file.Rules {
		rule, err := written.rule()
		rule.setting, rule.label = s, fmt.Sprint("rule ", i+1)
		if err != nil {
			f.refusePart(s, "%s: %v", rule.label, err)
			continue
		}
		rules = append(rules, rule)
	}
	return rules
}

func (j jsonRule) rule() (capacityRule, error) {
	rule := capacityRule{create: !strings.EqualFold(fmt.Sprint(j.Create), "false"), fallback: cmp.Or(j.FallbackResult, fallbackSkip)}
	switch {
	case !slices.Contains([]string{fallbackSkip, fallbackDefault, fallbackReject}, rule.fallback):
		return rule, fmt.Errorf("fallbackResult must be skip, placeDefault or reject, not %.64q", rule.fallback)
	case j.Matches == "":
		return rule, errors.New("needs matches")
	case j.Type == "user" && j.Matches == schemas.VarUser:
		rule.who = everyone()
	case j.Type == "user":
		rule.who.User = j.Matches
	case j.Type == "group" && j.Matches == schemas.Everyone:
		return rule, errors.New("a group cannot be matched by *")
	case j.Type == "group":
		rule.who.Group = j.Matches
	case j.Type != "application":
		return rule, fmt.Errorf("type must be user, group or application, not %.64q", j.Type)
	}
	belowParent := map[string]string{
		"user": "%user", "primaryGroup": "%primary_group", "secondaryGroup": "%secondary_group",
		"primaryGroupUser": "%primary_group.%user", "secondaryGroupUser": "%secondary_group.%user", "applicationName": varApplication,
	}[j.Policy]
	switch {
	case belowParent != "" && j.ParentQueue != "":
		rule.target = j.ParentQueue + "." + belowParent
	case belowParent != "":
		rule.target = belowParent
	case j.Policy == "specified":
		rule.target = schemas.VarSpecified
	case j.Policy == "defaultQueue":
		rule.target, rule.create = varDefault, false
	case j.Policy == "custom" && j.CustomPlacement != "":
		rule.target = j.CustomPlacement
	case j.Policy == "setDefaultQueue" && j.Value != "":
		rule.newDefault = j.Value
	case j.Policy != "reject":
		return rule, fmt.Errorf("the policy %.64q is not one of YARN's, or lacks its customPlacement or value", j.Policy)
	}
	return rule, nil
}
