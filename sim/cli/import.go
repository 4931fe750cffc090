package cli

import "github.com/spf13/cobra"

func newImport() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import",
		Short: "Make a scenario from a cluster, or a trace from a log of jobs",
		Example: `  sim import cluster > cluster.yaml
  sim import trace sacct.txt > jobs.csv`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newImportCluster(), newImportTrace())
	return cmd
}
