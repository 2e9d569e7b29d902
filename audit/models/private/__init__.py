"""What the private learners share: fixed features, paid centring and whitening, and the trained model."""
