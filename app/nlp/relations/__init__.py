"""The grammar of relations: its declaration, and its matching in trees and tag sequences."""
