package document

import "cmp"

// Review says how far from a proposal's author its approver must stand.
type Review string

// The review settings.
const (
	ReviewSponsor     Review = "sponsor"
	ReviewIndependent Review = "independent"
	ReviewSelf        Review = "self"
)

// Module is a part of the company, and the people who sign for it.
type Module struct {
	Header
	Approvers  []string `json:"approvers"`
	Quorum     int      `json:"quorum,omitempty"`
	AutoAccept bool     `json:"auto_accept,omitempty"`
	Review     Review   `json:"review,omitempty"`
}

// Signatures is how many distinct approvers must sign.
func (m *Module) Signatures() int { return max(m.Quorum, 1) }

// ReviewSetting is `review`, or its default.
func (m *Module) ReviewSetting() Review { return cmp.Or(m.Review, ReviewSponsor) }
