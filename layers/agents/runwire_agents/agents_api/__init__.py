"""What the librarian's and the forecaster's `/agents` routes share: sessions, the status route and the socket."""
