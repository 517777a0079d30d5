package doctor

import (
	"context"
	"fmt"
	"slices"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/broker/rights"
)

// excessRights warns of each right that a tenant has to a shared topic, or to another source's.
func excessRights(ctx context.Context, link connect.Link, options Options) ([]broker.Finding, error) {
	tried := []broker.Right{broker.RightRead, broker.RightWrite}
	others := slices.DeleteFunc(slices.Clone(options.Sources), func(source string) bool { return source == options.Source })
	everything := rights.Holder{Role: rights.Serve}.Needs(others)
	var excess []broker.Finding
	verdict, detail := broker.Passed, fmt.Sprintf("it may neither read nor write %d topics that are shared or another source's", len(everything))
	for _, need := range everything {
		findings, err := inspectNeed(ctx, link, rights.Need{Topic: need.Topic, Rights: tried}, options)
		if err != nil {
			return nil, err
		}
		for _, finding := range findings {
			switch {
			case !slices.Contains(tried, broker.Right(finding.Check)):
			case finding.Verdict == broker.Passed:
				finding.Verdict, finding.Detail = broker.Warned, "allowed, though the topic is not this source's"
				excess = append(excess, finding)
			case finding.Verdict == broker.Skipped:
				verdict, detail = finding.Verdict, finding.Detail
			}
		}
	}
	if len(excess) > 0 {
		return excess, nil
	}
	return []broker.Finding{{Verdict: verdict, Subject: "other topics", Check: "closed", Detail: detail}}, nil
}
