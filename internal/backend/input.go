package backend

// InputError marks an error as the caller's mistake rather than the cluster's, for the command's exit code.
type InputError struct {
	Err error
}

func (e InputError) Error() string { return e.Err.Error() }
func (e InputError) Unwrap() error { return e.Err }
