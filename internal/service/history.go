package service

import (
	"path/filepath"

	"example.com/allot/internal/archive"
)

// historyFile is in the embedded broker's data folder, beside the topics that it is made from.
const historyFile = "history.db"

func (s *Service) openHistory() {
	options := s.options.History
	if options.File == "" && s.embedded != nil {
		options.File = filepath.Join(s.options.DataDir, historyFile)
	}
	if s.options.NoHistory || options.File == "" && !s.options.HistoryInStateFolder {
		return
	}
	s.history = archive.New(s.options.Broker, options)
	s.metrics.WatchHistory(s.history.Status)
}
