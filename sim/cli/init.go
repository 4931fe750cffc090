package cli

import (
	_ "embed"
	"io"

	"github.com/spf13/cobra"
)

//go:embed init.yaml
var starterScenario string

func newInit() *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Print a commented scenario to start from",
		Example: `  sim init > cluster.yaml
  sim run cluster.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := io.WriteString(cmd.OutOrStdout(), starterScenario)
			return err
		},
	}
}
