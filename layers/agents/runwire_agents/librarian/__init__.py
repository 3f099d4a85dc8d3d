"""The librarian: answers from loaded documents, with citations that code has checked."""
